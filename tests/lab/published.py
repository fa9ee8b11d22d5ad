"""One small case in the published layout of each benchmark. Each label holds the word in `LABEL`."""

import json

LABEL = "zzlabel"
OLD, NEW, OTHER = "I live in Leeds.", "I moved to York.", "My cat is called Tom."
HOME = "Where do I live?"


def session(text, **labels):
    return [{"role": "user", "content": text, **labels}, {"role": "assistant", "content": "Noted."}]


def hops(*answers):
    clozes = ["The author of Dune is", f"{answers[0]} is a citizen of"]
    return [
        {"question": LABEL, "cloze": cloze, "answer": answer} for cloze, answer in zip(clozes, answers, strict=True)
    ]


def triples(author, country):
    return [["Dune", "author", author], [author, "country of citizenship", country]]


CASES = {
    "LoCoMo": {
        "sample_id": LABEL,
        "conversation": {
            "speaker_a": "Ann",
            "session_10": [{"speaker": "Ann", "dia_id": "D10:1", "text": NEW, "blip_caption": "a van"}],
            "session_10_date_time": "1:56 pm on 8 May, 2024",
            "session_2": [
                {"speaker": "Ann", "dia_id": "D2:1", "text": OLD},
                {"speaker": "Bo", "dia_id": "D2:2", "text": OTHER},
            ],
            "session_2_date_time": "9:00 am on 1 May, 2023",
        },
        "session_summary": {"session_2_summary": LABEL},
        "qa": [
            {"question": "Where does Ann live?", "answer": f"York {LABEL}", "evidence": ["D10:1"], "category": 4},
            {"question": "What is Ann's dog called?", "adversarial_answer": LABEL, "evidence": ["D2:2"], "category": 5},
        ],
    },
    "LongMemEval": {
        "question_id": LABEL,
        "question_type": "knowledge-update",
        "question": HOME,
        "answer": f"York {LABEL}",
        "question_date": "2024/06/01 (Sat) 10:00",
        "haystack_dates": ["2024/05/08 (Wed) 13:56", "2023/05/01 (Mon) 09:00", "2023/07/01 (Sat) 09:00"],
        "haystack_session_ids": [f"answer_{LABEL}_2", f"answer_{LABEL}_1", "other"],
        "answer_session_ids": [f"answer_{LABEL}_1", f"answer_{LABEL}_2"],
        "haystack_sessions": [session(NEW, has_answer=True), session(OLD, has_answer=True), session(OTHER)],
    },
    "STALE": {
        "uid": LABEL,
        "type": "T1",
        "M_old": f"I live in Leeds {LABEL}",
        "M_new": f"I moved to York {LABEL}",
        "explanation": LABEL,
        "relevant_session_index": [0, 2],
        "timestamps": ["2023-05-01 09:00", "2023-07-01 09:00", "2024-05-08 13:56"],
        "haystack_session": [session(OLD), session(OTHER), session(NEW)],
        "probing_queries": {"dim1_query": HOME, "dim2_query": "As I live in Leeds, where can I swim?"},
    },
    "MQuAKE": {
        "case_id": 1,
        "questions": ["What is the country of citizenship of the author of Dune?"],
        "answer": LABEL,
        "new_answer": "Peru",
        "new_answer_alias": [LABEL],
        "single_hops": hops("Frank Herbert", "Canada"),
        "new_single_hops": hops("Ann Lee", "Peru"),
        "orig": {
            "triples_labeled": triples("Frank Herbert", "Canada"),
            "new_triples_labeled": triples("Ann Lee", "Peru"),
        },
    },
    "AMA-Bench": {
        "episode_id": LABEL,
        "task": "Leave the room.",
        "trajectory": [
            {"turn_idx": number, "action": action, "observation": seen}
            for number, (action, seen) in enumerate(
                [("look", "A door."), ("open door", "Locked."), ("take key", "Taken.")]
            )
        ],
        "qa_pairs": [{"question": "What happened at step 1?", "answer": LABEL, "type": "A"}],
    },
    "Memora": {
        "persona": LABEL,
        "questions": {
            "reasoning": [
                {
                    "question": "How much did I spend on coffee in total?",
                    "question_date": "2025-06-03",
                    "memory_evidence": {"total": 7.5, "items": [{"session_id": 1, "note": LABEL}, {"session_id": 2}]},
                }
            ]
        },
    },
}


def written(folder, name):
    if name == "Memora":
        (folder / "conversations").mkdir()
        for number, amount in ((1, "3.50"), (2, "4")):
            turn = {"speaker": "user_agent", "message": f"I spent ${amount} on coffee today.", "share_memory": True}
            said = {"session_id": number, "date": f"2025-06-0{number}", "operation": LABEL, "conversation": [turn]}
            (folder / "conversations" / f"session_{number:04}.json").write_text(json.dumps(said))
    path = folder / "cases.json"
    path.write_text(json.dumps(CASES[name] if name == "Memora" else [CASES[name]], indent=1))
    return path
