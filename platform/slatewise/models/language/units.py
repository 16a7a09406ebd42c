"""The units that school work uses. A word that is often something else, such as `in` or `a`, is not one here."""

import re
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    measures: str
    size: Fraction


_TABLE = {
    "length": "1 m metre meter|1000 km kilometre kilometer|1/100 cm centimetre centimeter|1/1000 mm millimetre "
    "millimeter|0.0254 inch inches|0.3048 ft foot feet|0.9144 yd yard|1609.344 mi mile",
    "mass": "1 g gram|1000 kg kilogram kilo|1/1000 mg milligram|1000000 tonne|453.59237 lb pound|28.349523125 oz ounce",
    "time": "1 s sec second|1/1000 ms millisecond|60 min minute|3600 h hr hour|86400 day|604800 week",
    "calendar": "1 month|12 year yr",
    "length^3": "1/1000 l litre liter|1/1000000 ml millilitre milliliter",
    "length/time": "0.44704 mph|5/18 kph",
    "dollars": "1 $ dollar|1/100 cent",
    "sterling": "1 £|1/100 pence",
    "euros": "1 € euro",
    "celsius": "1 °c celsius",
    "fahrenheit": "1 °f fahrenheit",
    "degrees": "1 degree °",
    "force": "1 n newton|1000 kn",
    "energy": "1 j joule|1000 kj kilojoule",
    "power": "1 w watt|1000 kw kilowatt",
    "voltage": "1 v volt",
    "current": "1 amp ampere",
    "resistance": "1 ohm",
    "frequency": "1 hz hertz|1000 khz",
}
BARE_DEGREES = ({"degrees", "celsius"}, {"degrees", "fahrenheit"})  # These do not conflict.
_UNITS = {
    form: Unit(measures, Fraction(size))
    for measures, row in _TABLE.items()
    for size, *names in map(str.split, row.split("|"))
    for name in names
    for form in (name, *([name + "s"] if len(name) > 2 or name in ("lb", "hr", "kg") else []))
}
_NAME = "|".join(map(re.escape, sorted((each for each in _UNITS if each not in "$£€"), key=len, reverse=True)))
_ONE = rf"(?:(?:square|cubic)\ )?(?:degrees\ )?(?:{_NAME})(?:\^?[23²³](?!\d)|\ squared|\ cubed)?(?![\w'])"
UNIT = rf"{_ONE}(?:(?:\ ?/\ ?|\ per\ |\ an\ ){_ONE})?"  # A pattern, in any letter case.
_POWERS = {2: r"square |\^?[2²]$| squared", 3: r"cubic |\^?[3³]$| cubed"}


def unit_of(written: str) -> Unit | None:
    """For what `UNIT` matches, in lower case, or a currency sign."""
    parts = []
    for name in re.split(r" ?/ ?| per | an ", written.replace("degrees ", "")):
        power = next((power for power, pattern in _POWERS.items() if re.search(pattern, name)), 1)
        if (unit := _UNITS.get(re.sub("|".join(_POWERS.values()), "", name))) is None:
            return None
        parts.append(Unit(unit.measures + f"^{power}" * (power > 1), unit.size**power))
    return Unit("/".join(each.measures for each in parts), parts[0].size / (parts[1].size if parts[1:] else 1))
