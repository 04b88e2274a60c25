"""Choosing a recording's transcript and audio among the files that have its stem."""

from cogledger.corpus.context import ReadContext
from cogledger.corpus.file_group import FileGroup
from cogledger.corpus.files import (
    DOCUMENT_SUFFIXES,
    TABLE_SUFFIXES,
    CorpusFileError,
    get_suffix,
    is_primary_file,
)
from cogledger.corpus.transcripts.formats import FormatError, read_transcript

IGNORED_REMEDY = "To read it as the transcript, name it in the `file` column."


def select_files(context: ReadContext, group: FileGroup) -> None:
    """Remove from `group` the files that are not read, with a note.

    A file that a row names is preferred, then a primary file, then the richest document.
    """
    named_suffixes = {get_suffix(row.cells["file"]) for row in group.rows}
    audio_files = group.select_files("audio")
    named_audio = [file for file in audio_files if get_suffix(file) in named_suffixes]
    if all(map(is_primary_file, named_audio)):  # Two primary files remain an error.
        named_audio = list(filter(is_primary_file, audio_files))
    selected = named_audio or audio_files[:1]

    transcripts = group.select_files("transcript")
    selected += (
        [file for file in transcripts if get_suffix(file) in named_suffixes]
        or list(filter(is_primary_file, transcripts))
        or _select_documents(context, group)
    )
    selected += group.select_files("turns") if audio_files else []
    context.ignored_files += [
        file for file in group.files if file not in selected and not _is_table(file)
    ]
    group.files = [file for file in group.files if file in selected]


def find_rejection(context: ReadContext, file: str, participant: str | None) -> str | None:
    """Return why the document `file` appears not to be a transcript, or None if it is one."""
    # Notes and forms are Word documents too, so only a dialogue counts.
    is_word = get_suffix(file) == ".docx"
    try:
        scratch_context = ReadContext(context.directory, context.settings)
        transcript = read_transcript(scratch_context, file, participant)
    except CorpusFileError as error:
        return error.message if is_word or isinstance(error, FormatError) else None
    return "It has no speaker tags." if is_word and not transcript.has_other_speakers else None


def _is_table(file: str) -> bool:
    return get_suffix(file) in TABLE_SUFFIXES


def _select_documents(context: ReadContext, group: FileGroup) -> list[str]:
    """Return the transcripts of the richest format. More than one is reported by the caller."""
    documents = group.select_files("transcript")
    has_audio = bool(group.get_file("audio"))
    if len(documents) == 1 and not has_audio:
        return documents
    participant = group.get_participant() or context.settings.participant
    rejections: dict[str, str | None] = {}
    for suffix in (*DOCUMENT_SUFFIXES, ".tsv"):
        files = [file for file in documents if get_suffix(file) == suffix]
        rejections |= {file: find_rejection(context, file, participant) for file in files}
        if accepted := [file for file in files if not rejections[file]]:
            return accepted
    if not has_audio:  # Reading it reports the error, or finds a monologue.
        return [file for file in documents if get_suffix(file) == ".docx"] or documents[:1]
    for file, rejection in rejections.items():
        # JSON beside audio is usually metadata, and is listed with the other ignored files.
        if not _is_table(file) and get_suffix(file) != ".json":
            message = f"The file is not read as a transcript. {rejection}"
            context.report_problem("note", file, message, IGNORED_REMEDY)
    return []
