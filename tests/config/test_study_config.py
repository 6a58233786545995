"""Many recordings from a pattern, a table or BIDS, and who is in which group."""

from pathlib import Path

import pytest

from eegloc.base.errors import InputError
from eegloc.config.project import load_project
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.wiring.groups import group_names, group_tests, shared_priors

TABLE = 'subject,diagnosis,bads,notch\n01,SZ,T7,50\n02,sz ,,\n03,HC,"T7, Fp1",59.9\n'
PATTERN = {"rest": {"path": "data/{subject}.edf"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch("data/01.edf", "data/02.edf", "data/03.edf", "data/._01.edf")
    Path("table.csv").write_text(TABLE)


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def planned(**config):
    return Plan(load_project(config)).checked_with_files()


def test_a_pattern_makes_a_recording_per_file_and_fills_the_other_paths():
    head = {"subjects_dir": "fs", "subject": "p{subject}", "trans": "data/{subject}-trans.fif"}
    project = load_project({"recordings": PATTERN | {"rest_02": {"bads": "Cz"}}, "defaults": {"head": head}})
    assert list(project.recordings) == ["rest_01", "rest_02", "rest_03"]
    second = project.recordings["rest_02"]
    assert (second.subject, second.path, second.bads) == ("02", [Path("data/02.edf")], ["Cz"])
    assert (second.head.folder, second.head.trans) == (Path("fs/p02"), Path("data/02-trans.fif"))


@pytest.mark.parametrize(
    "config", [{"recordings": {"{subject}": "data/{subject}.edf"}}, {"defaults": {"path": "data/{subject}.edf"}}]
)
def test_recordings_can_be_named_by_their_subject_alone(config):
    assert list(load_project(config).recordings) == ["01", "02", "03"]


def test_sessions_belong_to_one_subject_and_can_be_paired():
    touch(*(f"x [1]/{s}/{s}-{when}.edf" for s in "ab" for when in ("pre", "post")), "x [1]/a/b-pre.edf")
    project = planned(
        recordings={"r": "x [1]/{subject}/{subject}-{session}.edf"},
        groups={"all": "r", **{when: {"where": {"session": when}} for when in ("pre", "post")}},
        group_contrasts={"change": ["post", "pre"]},
    ).project
    assert project.subjects("all") == {"a": ["r_a_post", "r_a_pre"], "b": ["r_b_post", "r_b_pre"]}
    assert project.members("pre") == ["r_a_pre", "r_b_pre"]


def test_a_subject_who_lacks_one_file_is_refused_until_excluded():
    touch("open/01.edf", "open/02.edf")
    config = {"recordings": {"r": {"path": {"open": "open/{subject}.edf", "closed": "data/{subject}.edf"}}}}
    with pytest.raises(InputError, match="open/03.edf doesn't exist"):
        planned(**config)
    project = planned(**config, exclude="03", groups={"all": "*"}).project
    assert (project.members("all"), project.excluded("all")) == (["r_01", "r_02"], ["r_03"])


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffOur study;;;\r\n\r\nParticipant ID;Diagnosis;Bads;Notch (Hz)\r\n01;SZ;T7;50\r\n02;sz;n/a;\r\n"
        "03;HC;T7, Fp1;59,9\r\n;;;\r\n",
    ],
)
@pytest.mark.parametrize("paths", [{"recordings": PATTERN}, {"defaults": PATTERN["rest"]}])
def test_a_table_adds_keys_and_groups(text, paths):
    Path("table.csv").write_text(text, encoding="utf-8")
    project = load_project(paths | {"recordings_table": "table.csv", "groups": {"ill": {"where": {"Diagnosis": "SZ"}}}})
    assert list(project.subjects("ill")) == ["01", "02"]
    assert [(each.bads, each.notch) for each in project.recordings.values()] == [
        (["T7"], 50),
        ([], None),
        (["T7", "Fp1"], 59.9),
    ]


def test_a_recording_that_a_slip_leaves_in_no_group_is_known():
    Path("table.csv").write_text("subject,diagnosis\n01,SZ.\n02,SX\n03,HC\n")
    groups = {name: {"where": {"diagnosis": name}} for name in ("SZ", "HC")}
    project = planned(recordings=PATTERN, recordings_table="table.csv", groups=groups).project
    assert project.ungrouped() == ["rest_02"]


def test_a_table_gives_runs_conditions_and_heads():
    Path("runs.tsv").write_text("recording\tsubject\tfile\tsubjects_dir\nfirst\t7\tdata\\01.edf; data\\02.edf\tfs\n")
    first = load_project({"recordings_table": "runs.tsv"}).recordings["first"]
    assert (first.path, first.head.folder) == ([Path("data/01.edf"), Path("data/02.edf")], Path("fs/7"))
    Path("eyes.csv").write_text("subject,path.Open,path.Closed\n7,a.edf,b.edf\n")
    paths = load_project({"recordings_table": "eyes.csv"}).recordings["7"].path
    assert paths == {"Open": [Path("a.edf")], "Closed": [Path("b.edf")]}


def test_a_persons_name_and_birth_date_reach_no_job():
    Path("table.csv").write_text("name,subject,born,path\nLovelace,01,1815-12-10,data/01.edf\n")
    groups = planned(recordings_table="table.csv", groups={"all": "*"})
    told = f"{list(groups.jobs)} {groups.arguments(group_tests('all', 'eloreta'))} {groups.project.model_dump()}"
    assert "data/01.edf" in told and "Lovelace" not in told and "1815" not in told


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("Lovelace,data/01.edf\nHopper,data/02.edf", ["01", "02"]),
        ("run1,data/01.edf\nrun2,data/02.edf", ["run1", "run2"]),
        ("rest,rest/eeg.edf\ntask,task/eeg.edf", ["rest", "task"]),
    ],
)
def test_a_column_of_names_is_used_only_if_they_are_not_peoples(rows, names):
    Path("table.csv").write_text(f"name,path\n{rows}\n")
    assert list(load_project({"recordings_table": "table.csv"}).recordings) == names


@pytest.mark.parametrize("spelled", ["1 2 3", "sub-01 sub-02 SUB-03", "001 002 003"])
def test_a_row_finds_its_subject_however_a_spreadsheet_spells_it(spelled):
    Path("table.csv").write_text("participant_id,Age (y)\n{},20\n{},30\n{},20\n".format(*spelled.split()))
    groups = {"young": {"where": {"Age (y)": 20}}, "one": {"where": {"participant_id": "02"}}}
    project = planned(recordings=PATTERN, recordings_table="table.csv", groups=groups).project
    assert project.subjects("young") == {"01": ["rest_01"], "03": ["rest_03"]}
    assert project.members("one") == ["rest_02"]


@pytest.mark.parametrize("source", ["pattern", "bids"])
@pytest.mark.parametrize(
    ("rows", "bads"),
    [("1,a,T7\n1,b,Cz\n", [["T7"], ["Cz"]]), ("1,b,Cz\n", [[], ["Cz"]]), ("1,,Cz\n", [["Cz"], ["Cz"]])],
)
def test_a_row_with_a_session_adds_to_that_session_alone(source, rows, bads):
    path = "bids/sub-{subject}/ses-{session}/eeg/sub-{subject}_ses-{session}_task-rest_eeg.edf"
    touch("bids/dataset_description.json", *(path.format(subject="01", session=each) for each in "ab"))
    Path("table.csv").write_text(f"subject,session,bads\n{rows}")
    config = {"bids": {"root": "bids"}} if source == "bids" else {"recordings": {"r": path}}
    assert [each.bads for each in load_project(config | {"recordings_table": "table.csv"}).recordings.values()] == bads


@pytest.mark.parametrize("rows", ["01,a,Fz\n01,b,Cz\n01,c,Oz\n", "01,pre,Fz\n01,post,Cz\n", "01,c,Oz\n"])
def test_a_row_whose_session_has_no_file_changes_no_other(rows):
    touch("d/01_a.edf", "d/01_b.edf")
    Path("table.csv").write_text(f"subject,session,bads\n{rows}")
    with pytest.raises(InputError, match="has no path"):
        load_project({"recordings": {"r": "d/{subject}_{session}.edf"}, "recordings_table": "table.csv"})


@pytest.mark.parametrize(
    "config", [{"recordings": PATTERN | {"rest_02": {"subject": "01"}}}, {"recordings_table": "table.csv"}]
)
def test_a_recording_given_to_another_subject_keeps_its_file(config):
    Path("table.csv").write_text("recording,subject\nrest_02,01\n")
    moved = load_project({"recordings": PATTERN} | config).recordings["rest_02"]
    assert (moved.subject, moved.path) == ("01", [Path("data/02.edf")])


@pytest.mark.parametrize(
    "config",
    [
        {"recordings": {"r": "runs/{participant}-{run}.edf"}},
        {"recordings": {"r": "runs/{sub}-{run}.edf"}},
        {"recordings": {"r": "runs/{who}-{run}.edf"}, "defaults": {"subject": "{who}"}},
        {"recordings": {"one": "runs/a-1.edf", "two": "runs/a-2.edf"}, "defaults": {"subject": "a"}},
    ],
)
def test_one_persons_runs_are_not_counted_as_subjects(config):
    touch("runs/a-1.edf", "runs/a-2.edf")
    assert list(load_project(config | {"groups": {"all": "*"}}).subjects("all")) == ["a"]


def test_a_suffix_in_capitals_is_not_left_out_in_silence():
    touch("data/04.EDF")
    assert load_project({"recordings": PATTERN}).recordings["rest_04"].subject == "04"
    if not Path("data/04.edf").exists():  # on some disks it is the same file
        with pytest.raises(InputError, match="data/04.edf doesn't exist"):
            planned(recordings=PATTERN)


def test_a_wildcard_for_subjects_does_not_take_in_a_whole_entry():
    touch("erp/p01.edf", "erp/c01.edf")
    recordings = {"p300": "erp/{subject}.edf", "{subject}": "data/{subject}.edf"}
    with pytest.raises(InputError, match="also other subjects' recordings, such as p300_c01"):
        planned(recordings=recordings, groups={"patients": "p*"})
    project = planned(recordings=recordings, groups={"patients": "p0*", "erp": "p300_*", "all": "*"}).project
    assert [len(project.members(group)) for group in project.groups] == [1, 2, 5]


def test_bids_runs_are_neither_doubled_nor_dropped():
    run = "bids/sub-{0}/eeg/sub-{0}_task-rest_eeg.{1}".format
    touch("bids/dataset_description.json", *(run(1, end) for end in ("edf", "vhdr", "vmrk", "eeg", "json")))
    assert load_project({"bids": {"root": "bids"}}).recordings["sub-1"].path == [Path(run(1, "vhdr"))]
    touch(run(2, "eeg"))
    with pytest.raises(InputError, match="sub-2_task-rest_eeg.vhdr doesn't exist"):
        planned(bids={"root": "bids"})
    assert list(load_project({"bids": {"root": "bids"}, "exclude": "sub-2"}).recordings) == ["sub-1"]


def test_the_table_corrects_participants_tsv():
    touch("bids/dataset_description.json", *(f"bids/sub-{s}/eeg/sub-{s}_task-rest_eeg.edf" for s in "123"))
    people = "participant_id\tarm\nsub-1\tdrug\nsub-2\tn/a\nsub-3\tdrug\n"
    Path("bids/participants.tsv").write_text(people)
    Path("table.csv").write_text("subject,arm\nsub-1,placebo\nsub-2,drug\nsub-3,\n")
    config = {"bids": {"root": "bids"}, "recordings_table": "table.csv", "groups": {"g": {"where": {"arm": "drug"}}}}
    assert load_project(config).members("g") == ["sub-2", "sub-3"]
    Path("bids/participants.tsv").write_text(f"{people}sub-3\tplacebo\n")
    with pytest.raises(InputError, match="two different rows for sub-3"):
        load_project(config)


def test_bids_groups_come_from_participants_tsv():
    files = [f"bids/sub-{s}/ses-{n}/eeg/sub-{s}_ses-{n}_task-rest_eeg.edf" for s in "12" for n in "ab"]
    touch("bids/dataset_description.json", *files)
    Path("bids/participants.tsv").write_text("participant_id\tsmoker\nsub-1\tYes\nsub-2\tno\n")
    project = load_project({"bids": {"root": "bids"}, "groups": {"smokers": {"where": {"smoker": True}}}})
    assert project.subjects("smokers") == {"sub-1": ["sub-1_ses-a", "sub-1_ses-b"]}


def test_groups_are_compared_only_under_linear_priors():
    groups = planned(recordings=PATTERN, groups={"x": ["01"], "y": "0[23]"}, group_contrasts={"c": ["x", "y"]})
    priors = {name: list(shared_priors(groups, name)) for name in group_names(groups)}
    assert priors == {"x": ["eloreta", "patches"], "y": ["eloreta", "patches"], "c": ["eloreta"]}


TWO = {"groups": {"x": ["01"], "y": ["02"]}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"recordings": {"r": "data/{subject}.bdf"}}, "no file matches data/"),
        ({"defaults": {"electrodes": "{cap}.elc"}}, "no value for {cap}"),
        ({"recordings_table": "absent.csv"}, "absent.csv doesn't exist"),
        ({"groups": {"x": ["rest_1"]}}, "Did you mean 'rest_01'"),
        ({"groups": {"x": {"where": {"diagnosys": "SZ"}}}}, "Did you mean 'diagnosis'"),
        ({"groups": {"x": {"where": {"diagnosis": ["HC", "SZZ"]}}}}, "no recording has the diagnosis 'SZZ'"),
        ({"groups": {"../x": "*"}}, "can't be the name of a folder"),
        ({"groups": {"x": "01"}, "exclude": "01"}, "no recording is left"),
        ({"groups": {"x": "*"}, "defaults": {"trials": "each"}}, "groups need averages"),
        (TWO | {"group_contrasts": {"c": ["x", "z"]}}, "no group is 'z'"),
        (TWO | {"group_contrasts": {"x": ["x", "y"]}}, "a group has that name too"),
        (TWO | {"group_contrasts": {"c": ["x", "y"]}, "priors": ["dipoles"]}, "Add a linear prior"),
        ({"groups": {"x": "*", "y": "01"}, "group_contrasts": {"c": ["x", "y"]}}, "both groups hold rest_01"),
    ],
)
def test_mistakes_are_named(config, message):
    with pytest.raises(InputError, match=message):
        planned(**{"recordings": PATTERN, "recordings_table": "table.csv"} | config)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,path\n01,data/01.edf\n,data/02.edf\n", "line 3 names no subject"),
        ("subject,path\n01,data/01.edf\n01,data/01.edf\n", "more than one row"),
        ("subject,path\n01,data/01.edf\n02,\n", "line 3: '02' has no path"),
        ("subject,session,path\n01,a,data/01.edf\n1,b,data/02.edf\n", "'01' and '1' look like one"),
        ("subject,path,path.open\n01,data/01.edf,data/02.edf\n", "both a path and path.open"),
        ("subject,path,Event shift (ms)\n01,data/01.edf,20\n", "in seconds"),
    ],
)
def test_faulty_rows_are_named(text, message):
    Path("table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        planned(recordings_table="table.csv")
