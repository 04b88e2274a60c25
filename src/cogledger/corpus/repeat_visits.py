"""Detecting several recordings of one person in a corpus that has no speaker IDs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import get_recording_key
from cogledger.corpus.missing_values import fold_word, is_missing
from cogledger.corpus.model import Problem, Recording
from cogledger.corpus.source import Manifest
from cogledger.corpus.tables import Row

# The patterns match names that are case-folded, with an underscore for each separator.
NUMBERED_VISITS = (
    r"v|vis|visit[ae]?|besuch|bezoek|wizyta|визит|ses|sess|sessione?|sesi[oó]n|sess[aã]o|sitzung"
    r"|t|tp|time|time_?point|mzp|wave|welle|week|wk|month|year|yr|day|fu|follow_?up|round|task"
)
NAMED_VISITS = (
    r"pr[eéä](?:_?test)?|post(?:_?test)?|pós|before|after|antes|despu[eé]s|depois|avant|apr[eè]s"
    r"|vorher|nachher|base_?line|bl|screening|follow_?up|fu|retest|repeat"
    r"|cookie(?:_?theft)?|ctd|pft|sft|fluency|animals|recall|sentence|picture|story|cinderella"
    r"|picnic|narrative|interview|reading|naming|conversation|monologue"
)
DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d_?(?:0[1-9]|1[0-2])_?[0-3]\d|[0-3]\d_?[0-3]\d_?(?:19|20)\d\d)"
    r"(?:[_t]\d\d_?\d\d_?\d\d)?(?!\d)"
)
VISIT_MARKER = re.compile(
    rf"(?<![^\W\d_])(?:(?:{NUMBERED_VISITS})_?\d{{1,3}}(?!\d)|(?:{NAMED_VISITS})\d?(?![^\W_]))"
    rf"|{DATE.pattern}|第?\d回目?|第\d次|\d회차"
)
GROUP_NAME = re.compile(
    r"(?<![^\W\d_])(?:site|sitio|standort|[cz]ent(?:er|re|ro|rum)|ctr|[ck]lini[ck]a?|hosp(?:ital)?"
    r"|gr(?:ou|u)?pp?[eo]?|[ck]ohorte?|batch|class|arm|study|corpus|dataset|set|fold|phase|cdr"
    r"|stage|level|age|lab|ward|region|rater|examiner|disc|施設)_?(?:\d+|[a-z](?![^\W_]))"
)
# Where an ID may end: at a separator, before the `a` of p01a, and before the `2` of ann2.
ID_END = re.compile(r"_|(?<=\d)(?=[^\W\d_]+\d?$)|(?<=[^\W\d_])(?=\d+$)|$")
VISIT_SUFFIX = re.compile(r"(?:\D|\d\d?(?!\d)|(?:19|20)\d\d(?!\d)).*|")
ID_HEADING = re.compile(
    r"(?:subject|subj|patient|participant|person|speaker|record|study|pt|p|r)(?:id|code|number|no)"
    r"|subject|patient|participant|person|id"
)
# Up to this many visits are plausible even if there are fewer people than visits.
MAX_TYPICAL_VISITS = 12

Groups = dict[str, list[tuple[str, Recording]]]  # ID -> (rest of the name, recording) pairs


def check_missing_speakers(
    recordings: list[Recording], manifest: Manifest, is_participant_used: bool = False
) -> Iterator[Problem]:
    """Yield a problem if some recordings have no speaker ID: a bias if they seem to repeat.

    A `participant` column may hold speaker IDs, unless `is_participant_used` to select turns.
    """
    table = manifest.speakerless_table
    if not table:
        return
    recordings = [r for r in recordings if "speaker" not in manifest.parse_path(r.file)]
    if not recordings:
        return
    table_name, ignored = table.rows[0].table, dict(table.ignored_columns)
    if "participant" in table.columns and not is_participant_used:
        ignored[table.columns["participant"]] = [row.cells["participant"] for row in table.rows]
    names = [(_normalize_name(recording.recording), recording) for recording in recordings]
    people = _group_by_marker(names) or _group_by_suffix(names) or _group_by_directory(recordings)
    headings = (heading for heading in ignored if ID_HEADING.fullmatch(fold_word(heading)))
    heading = next((h for h in headings if _has_repeated_ids(table.rows, ignored[h])), None)
    if people:
        examples = (" and ".join(r.file for _, r in group[:2]) for group in people.values())
        evidence = f"these look like repeat visits: {format_truncated_list(examples, 3)}"
    elif heading:
        evidence = f"the column `{heading}` has repeated IDs"
    else:
        yield Problem(
            "note",
            table_name,
            "There is no `speaker` column, so each recording is treated as a separate speaker.",
            "If a speaker has several recordings, add the column or set corpus.columns.speaker.",
        )
        return
    remedy = f"Set corpus.columns.speaker to `{heading}`" if heading else "Add a `speaker` column"
    yield Problem(
        "bias",
        table_name,
        f"There is no `speaker` column, but {evidence}. One person would be in both the training "
        "and the test folds.",
        f"{remedy}. If each file is a different person, set corpus.columns.speaker to "
        f"`{table.columns['file']}`.",
    )


def _group_by_marker(names: list[tuple[str, Recording]]) -> Groups:
    """Return the groups whose names differ only in a visit, task or date: p01_v2, pre_p01."""
    groups: Groups = defaultdict(list)
    for name, recording in names:
        groups[_normalize_name(VISIT_MARKER.sub("_", name))].append((name, recording))
    # One prefix with many numbers, as in 2024_session01 to 2024_session60, is a running number.
    if len(groups) == 1 and len(names) > MAX_TYPICAL_VISITS:
        return {}
    are_names = _are_names(groups)

    def is_person(person_id: str, group: list[tuple[str, Recording]]) -> bool:
        if person_id.isdigit() and all(DATE.match(name) for name, _ in group):
            return _has_one_label(group)  # 20240105_01 may be the day's first person.
        if _is_numbered(person_id):
            return True
        # Beside one word, a date or a padded number more often counts people than visits.
        is_counter = any(re.search(r"\d\d", name) for name, _ in group)
        return not _is_category(person_id, group) and (are_names or not is_counter)

    return {
        person_id: group
        for person_id, group in groups.items()
        if len({name for name, _ in group}) > 1 and is_person(person_id, group)
    }


def _group_by_suffix(names: list[tuple[str, Recording]]) -> Groups:
    """Return the groups whose names differ only after an ID: 001-0 and 001-1, P01a and P01b."""
    groups_by_shape: dict[str, Groups] = defaultdict(lambda: defaultdict(list))
    for name, recording in names:
        name = DATE.sub("date", name)
        for match in ID_END.finditer(name):
            person_id, suffix = name[: match.start()], name[match.end() :]
            shape = re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", person_id))
            groups_by_shape[shape][person_id].append((suffix, recording))
    for groups in groups_by_shape.values():
        # Among random IDs, a few always share a prefix.
        is_common = 5 * sum(map(len, groups.values())) >= len(names)
        if is_common and (people := _select_people(groups)) and _are_visits(people, len(groups)):
            return people
    return {}


def _are_visits(people: Groups, id_count: int) -> bool:
    """Return whether the suffixes count a person's visits, and not the people of a site."""
    pairs = [pair for group in people.values() for pair in group]
    suffixes = {suffix for suffix, _ in pairs}
    size = max(map(len, people.values()))
    # Matched pairs, such as 01_ad and 01_hc, have the class as their suffix.
    is_class_suffix = len({(suffix, r.label) for suffix, r in pairs}) == len(suffixes) and all(
        not _has_one_label(group) for group in people.values()
    )
    if is_class_suffix and not any(re.search(r"\d|^b?$", suffix) for suffix in suffixes):
        return False
    is_numbered = all(map(_is_numbered, people))
    if len(suffixes) > max(2 * size, 6) or not all(map(VISIT_SUFFIX.fullmatch, suffixes)):
        # Sites are rarely this small. Six digits may be a date, followed by a time.
        return is_numbered and id_count >= 5 * size and not re.search(r"\d{6}", min(people))
    id_width = max(len(digits) for name in people for digits in ["", *re.findall(r"\d+", name)])
    is_padded = any(suffix.isdigit() and suffix[0] == "0" and suffix[1:] for suffix in suffixes)
    return size <= id_count or (
        size <= MAX_TYPICAL_VISITS and _have_one_label(people) and (id_width > 1 or not is_padded)
    )


def _group_by_directory(recordings: list[Recording]) -> Groups:
    """Return the groups that share a directory which seems to be one person's."""
    groups_by_depth: dict[int, Groups] = defaultdict(lambda: defaultdict(list))
    for recording in recordings:
        for depth, directory in enumerate(recording.file.split("/")[:-1]):
            name = re.sub(r"^(19|20)\d\d(_\d\d)?$", "", _normalize_name(directory))
            groups_by_depth[depth][VISIT_MARKER.sub("", name)].append(("", recording))
    for groups in groups_by_depth.values():
        people = _select_people(groups)
        size = max(map(len, groups.values()))
        is_small = len(groups) > 1 and size <= max(len(groups), MAX_TYPICAL_VISITS)
        are_classes = groups.keys() <= {"0", "1", "2"} and "0" in groups
        if people and is_small and not are_classes and _have_one_label(people):
            return people
    return {}


def _select_people(groups: Groups) -> Groups:
    """Return the groups with several recordings whose ID can be a person's."""
    repeated = {
        name: group
        for name, group in groups.items()
        if len(group) > 1 and not _is_category(name, group)
    }
    sites = {(name, r.site) for name, group in groups.items() for _, r in group}
    if len(sites) == len(groups) == len({site for _, site in sites} - {None}) > 2:
        return {}
    if numbered := {name: group for name, group in repeated.items() if _is_numbered(name)}:
        return numbered
    # A few people share their initials or a name by chance.
    return repeated if 2 * len(repeated) >= len(groups) and _are_names(groups) else {}


def _are_names(groups: Groups) -> bool:
    """Return whether IDs without numbers are too many to be those of classes."""
    labels = {r.label for group in groups.values() for _, r in group} - {None}
    size = max(map(len, groups.values()), default=0)
    return len(groups) > (max(len(labels), 2) if labels else 3) and len(groups) >= size


def _is_numbered(person_id: str) -> bool:
    """Return whether `person_id` has a number other than that of a site or group."""
    return any(map(str.isdigit, GROUP_NAME.sub("", person_id)))


def _is_category(name: str, group: list[tuple[str, Recording]]) -> bool:
    """Return whether `name` has nothing but a site's or group's name, or its recordings' label."""
    recording = group[0][1]
    return not GROUP_NAME.sub("", name).strip("_") or any(
        name == _normalize_name(value) for value in (recording.label, recording.site) if value
    )


def _has_one_label(group: list[tuple[str, Recording]]) -> bool:
    return len({recording.label for _, recording in group} - {None}) <= 1


def _have_one_label(people: Groups) -> bool:
    return 2 * sum(map(_has_one_label, people.values())) >= len(people)


def _has_repeated_ids(rows: list[Row], cells: list[str]) -> bool:
    # A recording may have two rows, and each class may be numbered from 1.
    ids_by_recording = {
        get_recording_key(row.cells["file"]): (cell, row.cells.get("label"))
        for row, cell in zip(rows, cells, strict=True)
        if not is_missing(cell)
    }
    ids = list(ids_by_recording.values())
    # A `patient` column of yes and no has few values, each many times.
    return len(set(cells)) > 2 and len(set(ids)) < len(ids) <= MAX_TYPICAL_VISITS * len(set(ids))


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")
