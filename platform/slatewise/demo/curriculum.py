"""The demo's concepts and questions, with synthetic answers that are right, half right and wrong."""

from dataclasses import dataclass

# concept_id, name, parent
CONCEPTS = [
    ("reading", "Reading pictures", ""),
    ("main-idea", "Main idea", "reading"),
    ("detail", "Noticing detail", "reading"),
    ("position", "Position words", "reading"),
    ("science", "Science", ""),
    ("states", "States of matter", "science"),
    ("water-cycle", "The water cycle", "science"),
    ("plants", "What plants need", "science"),
]
EDGES = [
    ("states", "prerequisite", "water-cycle"),
    ("detail", "prerequisite", "position"),
    ("water-cycle", "related", "plants"),
]


@dataclass(frozen=True)
class Question:
    item_id: str
    concepts: tuple[str, ...]
    question: str
    reference: str
    right: tuple[str, ...]
    wrong: tuple[str, ...]
    picture: str = ""
    rubric: tuple[str, ...] = ()


QUESTIONS = [
    Question(
        "P1",
        ("main-idea",),
        "What is happening?",
        "A boat is sailing on the sea.",
        ("A boat is sailing in the ocean.", "the boat sails on the sea", "A ship is sailing on the water."),
        ("A car is driving on the road.", "It is a sunny day.", "A boy is flying a kite."),
        picture="boat",
    ),
    Question(
        "P2",
        ("main-idea", "position"),
        "What do you see?",
        "A tree stands next to a house.",
        ("There is a tree next to a house.", "A house with a tree beside it.", "a tree is by the house"),
        ("I see a school bus.", "Some green grass.", "A dog is sleeping."),
        picture="house",
    ),
    Question(
        "P3",
        ("detail", "main-idea"),
        "What is in the sky?",
        "Three balloons are floating.",
        ("Three balloons are floating in the sky.", "There are 3 balloons floating.", "three balloons"),
        ("Two balloons are floating.", "A bird is in the sky.", "Some clouds."),
        picture="balloons",
    ),
    Question(
        "P4",
        ("position", "detail"),
        "Where is the ball?",
        "The ball is under the table.",
        ("It is under the table.", "The red ball is under the table.", "The ball is below the table."),
        ("The ball is in a box.", "The ball is on the table.", "It is red."),
        picture="ball",
    ),
    Question(
        "S1",
        ("states", "water-cycle"),
        "Why does a puddle disappear on a hot day?",
        "The sun heats the water and it evaporates.",
        ("The water evaporates because the sun heats it.", "Heat from the sun makes the water evaporate."),
        ("Dogs drink it all.", "It runs away down the hill.", "I do not know."),
    ),
    Question(
        "S2",
        ("states",),
        "What happens to ice in a warm room?",
        "It melts into liquid water.",
        ("The ice melts and turns into water.", "It melts and becomes a liquid.", "it will melt into water"),
        ("It gets harder.", "It does not melt.", "It stays the same."),
    ),
    Question(
        "S3",
        ("water-cycle",),
        "How does rain form?",
        "Water vapour cools and condenses into clouds. The drops get heavy and fall.",
        (
            "Water vapour cools down and condenses to make clouds. Then the drops get heavy and fall down.",
            "The vapour condenses into clouds when it cools. When the drops are too heavy they fall.",
        ),
        ("The drops get too heavy so they fall.", "The wind blows it here.", "Thunder makes it."),
    ),
    Question(
        "S4",
        ("plants",),
        "What does a plant need to grow?",
        "A plant needs sunlight and water.",
        ("It needs water and sunlight.", "Plants need sunlight and water to grow."),
        ("It needs water.", "A big pot.", "Plants need to sleep."),
        rubric=("It needs sunlight.", "It needs water."),
    ),
    Question(
        "S5",
        ("plants",),
        "What do roots do?",
        "Roots take in water from the soil.",
        ("They take in water from the soil.", "Roots soak up water from the ground."),
        ("They make the flowers smell nice.", "They are brown.", "Roots catch the light."),
    ),
]
