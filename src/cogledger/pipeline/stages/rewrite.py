"""Have the LLM rewrite each training speaker's anchor in every style."""

from collections import Counter
from pathlib import Path

from cogledger.catalog import inputs
from cogledger.catalog.params import read_params
from cogledger.core.csv_files import format_csv_rows
from cogledger.core.files import read_json
from cogledger.core.progress import log_status
from cogledger.llm.ask import Question, ask_questions
from cogledger.llm.calls import Request
from cogledger.llm.rewrite import validate_rewrite
from cogledger.pipeline.calls import CALLS_FILE, export_calls, open_stage_ledger
from cogledger.pipeline.plans import RewritePlan, Rewriter, read_plan
from cogledger.study.schemas.corpus import CORPUS_METADATA_PATH, VISITS
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.schemas.synthetic import REWRITES
from cogledger.study.study import Study

CALLS_OUTPUT = "data/llm/rewrite"
# By speaker, visit and style.
Questions = dict[tuple[str, str, str], Question]


def run_stage(study: Study) -> None:
    """Write data/synthetic and data/llm/rewrite."""
    rewriter = read_plan(study, "rewrite", RewritePlan).rewriter
    ledger = open_stage_ledger(study, CALLS_OUTPUT)
    if questions := _create_questions(study, rewriter) if rewriter else {}:
        llm = read_params(study.root).llm
        ask_questions(list(questions.values()), validate_rewrite, ledger, llm)
    with (
        study.open_output(CALLS_OUTPUT) as calls_output,
        study.open_output(inputs.REWRITES) as output_directory,
    ):
        (calls_output / CALLS_FILE).write_bytes(export_calls(questions.values()))
        _write_rewrites(study, questions, output_directory)


def _create_questions(study: Study, rewriter: Rewriter) -> Questions:
    # Imported here, so that a study without an LLM does not load pandas.
    from cogledger.inputs.texts import join_visit_texts
    from cogledger.study.tables import find_table, read_table

    visits, utterances = read_table(study, VISITS), find_table(study, UTTERANCES)
    if utterances is None or visits.loc[visits["split"] == "train", "score"].nunique() < 2:
        # No score run is possible, so none would read the rewrites.
        return {}
    scale = read_json(study.root / CORPUS_METADATA_PATH)["scale"]
    anchors = visits[visits["anchor"]].merge(join_visit_texts(utterances, "clean"))
    anchors = anchors.assign(
        text=anchors["written"].fillna(anchors["text"]), language=anchors["language"].fillna("")
    )
    questions = {}
    for row in anchors.itertuples():
        score = row.score if rewriter.show_score else None
        for style in rewriter.prompt.styles:
            messages = rewriter.prompt.build_messages(row.text, style, row.language, score, scale)
            request = Request(messages=messages, **rewriter.request)
            questions[row.speaker, row.visit, style] = Question(row.speaker, request)
    return questions


def _write_rewrites(study: Study, questions: Questions, output_directory: Path) -> None:
    accepted, rejected = [], []
    for (speaker, visit, style), question in questions.items():
        call = question.calls[-1]
        row = {"speaker": speaker, "visit": visit, "style": style, "call": call.id}
        if question.rejection:
            rejected.append(row | {"reason": question.rejection})
        else:
            accepted.append(row | {"text": call.reply.text.strip()})
    if accepted:
        from cogledger.study.tables import write_table

        write_table(study, REWRITES, accepted, output_directory)
    columns = ["speaker", "visit", "style", "call", "reason"]
    rows = [columns, *([row[name] for name in columns] for row in rejected)]
    (output_directory / "excluded.csv").write_bytes(format_csv_rows(rows).encode())
    if questions:
        call_count = len({call.id for question in questions.values() for call in question.calls})
        log_status(f"Accepted {len(accepted)} rewrites, from {call_count} calls.")
    if rejected:
        counts = Counter(row["reason"] for row in rejected)
        reasons = ", ".join(f"{count} {reason}" for reason, count in counts.items())
        log_status(f"Excluded after two attempts: {reasons}. See data/synthetic/excluded.csv.")
