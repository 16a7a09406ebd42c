"""What teachers corrected, as a folder that `slatewise train` reads. It names no student."""

import json
from collections.abc import Iterable, Mapping

from slatewise.config import Settings
from slatewise.records import fingerprint
from slatewise.reports.exports.gradebook import Gradebook
from slatewise.storage import files
from slatewise.storage.pictures import kept_picture
from slatewise.storage.scans import KeptScans


def folder(book: Gradebook, settings: Settings) -> dict[str, bytes]:
    """JSON Lines, since a CSV file's guard against formulas would change an answer such as `-3`."""
    contents, items, answers, transcripts = dict[str, bytes](), {}, [], []
    for answer in book.answers:
        item = book.items[answer.item_id, answer.item_version]
        text = "\n".join(filter(None, (answer.typed, answer.transcript)))
        is_judged = "score" in answer.corrections or "feedback" in answer.corrections
        if is_judged and answer.status == "ok" and text and item.reference_answers:
            item_id, picture = f"{item.item_id}@{item.version[-8:]}", item.picture_sha256 or ""
            items[item_id] = {
                "item_id": item_id,
                "question": item.question,
                **{f"reference_answer_{n}".removesuffix("_1"): e for n, e in enumerate(item.reference_answers, 1)},
                "rubric": "\n".join(item.rubric),
                "kind": item.kind,
                "image": picture and f"pictures/{picture}",
            }
            if picture:
                contents[f"pictures/{picture}"] = files.read_bytes(kept_picture(picture, settings).uri)
            # Only a teacher's own score is a label: for one who approved the feedback, the verdict is.
            score = answer.corrections.get("score", {"correct": 1, "partial": 0.5}.get(answer.verdict or "", 0))
            feedback = answer.corrections.get("feedback", "")
            answers.append({"item_id": item_id, "answer": text, "score": score, "feedback": feedback})
        if "misread" in answer.corrections and not answer.transcript_doubt:
            pages = KeptScans(settings).pages(answer.scan_sha256)
            names = [f"scans/{fingerprint(each.uri)}.jpg" for each in pages]
            contents.update((name, files.read_bytes(each.uri)) for name, each in zip(names, pages, strict=True))
            transcripts.append({"images": names, "text": answer.transcript, "misread": answer.corrections["misread"]})
    tables = {"items": items.values(), "answers": answers, "transcripts": transcripts}
    return contents | {f"{name}.jsonl": _lines(rows) for name, rows in tables.items()}


def _lines(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Sorted, so that one student's rows do not stand together."""
    return "".join(sorted(json.dumps(each, ensure_ascii=False) + "\n" for each in rows)).encode()
