import shutil
from pathlib import Path

import pytest

from benchmarks import reproduce
from east import InputError
from synth.signs import FONTS


@pytest.fixture
def commands(monkeypatch):
    seen = []
    monkeypatch.setattr(reproduce, "_run", lambda *command: seen.append(" ".join(command)))
    return seen


def test_zips_or_folders_lead_through_every_stage_and_a_begun_one_is_resumed(three_scenes, tmp_path, commands):
    for name in ("ch4_training_images", "ch4_training_localization_transcription_gt", "Challenge4_Test_Task1_GT"):
        shutil.make_archive(tmp_path / "download" / name, "zip", three_scenes)
    shutil.copytree(three_scenes, tmp_path / "download/test_images")
    runs = tmp_path / "runs"
    (runs / "cpu").mkdir(parents=True)
    (runs / "cpu/settings.toml").touch()
    reproduce.main([str(tmp_path / "download"), f"--runs={runs}", "--gpu_list=1"])

    assert [command.split()[0] for command in commands] == ["multigpu_train.py"] * 4 + [
        "export.py",
        "export.py",
        "eval.py",
    ] * 3
    assert "--restore" in commands[0] and f"--recipe=cpu_refine --pretrained_model_path={runs / 'cpu'} " in commands[1]
    assert "--recipe=fast --checkpoint_path" in commands[3]
    assert all(
        "test_" not in command.replace(str(tmp_path), "") and "--gpu_list=1" in command for command in commands[:4]
    )
    assert (runs / "icdar2015/train_images/img_3.jpg").exists() and f"{tmp_path}/download/test_images" in commands[-1]


def test_the_broad_models_learn_from_four_folders_and_from_no_test_photo(tmp_path, monkeypatch):
    download, runs, commands = tmp_path / "download", tmp_path / "runs", []
    for part in (*reproduce.ICDAR_2015_FILES, *(f"total_text/{name}" for name in reproduce.TOTAL_TEXT_FOLDERS)):
        (download / part).mkdir(parents=True)
    for number in (11, 81, 212):
        (download / f"total_text/train_images/img{number}.jpg").touch()
        (download / f"total_text/train_gts/img{number}.jpg.txt").touch()

    def run(script, *arguments):
        commands.append(" ".join([script, *arguments]))
        if script == "render_set.py":
            Path(arguments[0]).mkdir()
        if "--recipe=broad_fast" in arguments:
            (runs / "broad_fast").mkdir(exist_ok=True)
            for step in (6500, 13000):
                (runs / f"broad_fast/hard_negatives-{step}.json").touch()

    monkeypatch.setattr(reproduce, "_run", run)
    monkeypatch.setattr(reproduce, "SYSTEM_FONTS", FONTS)
    with pytest.raises(InputError, match="fonts are missing"):
        reproduce.main([str(download), f"--runs={runs}", "--table=broad"])
    assert not commands

    monkeypatch.setattr(reproduce, "_check_fonts", lambda: None)
    for _ in range(2):
        reproduce.main([str(download), f"--runs={runs}", "--table=broad"])

    photos = runs / "total_text_training"
    assert sorted(file.name for file in photos.iterdir() if file.exists()) == ["img11.jpg", "img11.jpg.txt"]
    assert sum(command.startswith("render_set.py") for command in commands) == 2
    *_, training, training_accurate, _, exporting, _, scoring, _, _, _, _, direction = commands
    assert direction.startswith("-m training.direction") and "rendered_signs" not in direction
    assert f"--recipe=broad_fast --pretrained_model_path={runs / 'fast'} " in training
    assert f"--training_data_path={download / 'train_images'},{photos},{runs / 'rendered'}," in training
    assert f"--hard_negatives_path={runs / 'broad_fast/hard_negatives-13000.json'} " in training_accurate
    assert "--int8 --scales=scout --decoder=curves" in exporting and "--polygons" in scoring


def test_a_missing_part_is_named_before_any_work(tmp_path, commands):
    for part in ("train_images", "train_gt", "test_images"):
        (tmp_path / part).mkdir()
    with pytest.raises(InputError, match=r"Challenge4_Test_Task1_GT\.zip"):
        reproduce.main([str(tmp_path)])
    assert not commands


@pytest.mark.parametrize(
    "table, scripts, last_flag",
    [
        ("faithful", ["multigpu_train.py", "multigpu_train.py", "eval.py"], "runs/faithful_cpu_refine "),
        ("td500", ["multigpu_train.py", "multigpu_train.py", "export.py", "eval.py"], "download/test "),
        ("icdar2013", ["eval.py", "eval.py"], "--label_format=icdar2013 "),
        ("backbones", ["-m"], "--test "),
    ],
)
def test_each_table_runs_alone(tmp_path, commands, table, scripts, last_flag):
    for part in (*reproduce.ICDAR_2015_FILES, *reproduce.TD500_FOLDERS):
        (tmp_path / "download" / part).mkdir(parents=True)
    reproduce.main([str(tmp_path / "download"), f"--runs={tmp_path / 'runs'}", f"--table={table}"])
    assert [command.split()[0] for command in commands] == scripts and last_flag in commands[-1]
