"""Apply each pretrained text model to each distinct text. Rewrites have their own output."""

from pathlib import Path

from cogledger.catalog.inputs import REAL_EMBEDDINGS, SYNTHETIC_EMBEDDINGS
from cogledger.catalog.params import read_params
from cogledger.core.files import encode_json
from cogledger.core.progress import log_status
from cogledger.pipeline.execution import create_executor
from cogledger.pipeline.plans import EmbedPlan, read_plan
from cogledger.study.schemas.corpus import VISITS
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.schemas.synthetic import REWRITES, SYNTHETIC_VECTORS, get_vectors_schema
from cogledger.study.study import Study


def run_stage(study: Study) -> None:
    """Write data/embeddings/real and data/embeddings/synthetic."""
    plan = read_plan(study, "embed", EmbedPlan)
    encoders = {name: vars(model) for name, model in plan.config.encoders.items()}
    with (
        study.open_output(REAL_EMBEDDINGS) as real_output,
        study.open_output(SYNTHETIC_EMBEDDINGS) as synthetic_output,
    ):
        (real_output / "about.json").write_bytes(encode_json(encoders))
        (synthetic_output / "about.json").write_bytes(encode_json(encoders.get("embedding")))
        if encoders and (study.root / UTTERANCES.path).exists():
            _write_tables(study, plan, real_output, synthetic_output)
            log_status(f"Computed text vectors: {', '.join(encoders)}.")


def _write_tables(study: Study, plan: EmbedPlan, real_output: Path, synthetic_output: Path) -> None:
    # Imported here, so that a study without encoders does not load pandas.
    import pandas as pd

    from cogledger.inputs.texts import join_visit_texts
    from cogledger.pipeline.steps.embed import compute_vectors, unload_encoders
    from cogledger.study.tables import find_table, parse_table, read_table, write_table

    executor = create_executor(study, read_params(study.root))
    spoken = join_visit_texts(read_table(study, UTTERANCES), plan.config.view)
    for name, model in plan.config.encoders.items():
        texts = spoken
        if name == "embedding" and plan.config.written:
            answers = read_table(study, VISITS).rename(columns={"written": "text"})
            texts = pd.concat([spoken, answers[answers["anchor"]]])
        jobs = [(get_vectors_schema(name), texts, real_output)]
        if name == "embedding" and (rewrites := find_table(study, REWRITES)) is not None:
            jobs.append((SYNTHETIC_VECTORS, rewrites, synthetic_output))
        for schema, job_texts, output_directory in jobs:
            previous_files = study.dvc.find_previous_files(*schema.path.rsplit("/", 1))
            table = compute_vectors(
                job_texts,
                name,
                model,
                executor=executor,
                task_code=plan.task_code[name],
                previous_tables=[parse_table(file.read_bytes()) for file in previous_files],
            )
            write_table(study, schema, table, output_directory)
        unload_encoders()
