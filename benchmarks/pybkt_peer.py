"""pyBKT on an answers table, with its default settings. It runs in an environment of its own, and prints JSON."""

import json
import sys
import time

import pandas as pd
from pyBKT.models import Model

if __name__ == "__main__":
    answers = pd.read_csv(sys.argv[1], dtype={"concepts": str}).rename_axis("order_id").reset_index()
    answers = answers.assign(skill_name="skill " + answers["concepts"].str.replace(";", ";skill "))
    rows = answers.assign(skill_name=answers["skill_name"].str.split(";")).explode("skill_name", ignore_index=True)
    rows = rows.rename(columns={"student_id": "user_id", "score": "correct"})
    model, started = Model(seed=0), time.perf_counter()
    model.fit(data=rows[rows["split"] == "train"].copy())
    seconds = time.perf_counter() - started
    predicted = model.predict(data=rows[rows["split"] == sys.argv[2]].copy())
    # An answer with several skills gets the mean of their predictions.
    merged = predicted.groupby("order_id")[["correct", "correct_predictions"]].mean().fillna(0.5)
    json.dump({"seconds": seconds, "scores": list(merged["correct"]), "p": list(merged.iloc[:, 1])}, sys.stdout)
