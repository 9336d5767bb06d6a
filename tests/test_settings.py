import re

import pytest

import multigpu_train
from east import InputError
from east.detection.network import OnnxNetwork
from model_io import npz_weights
from model_io.checkpoint_files import find_checkpoint
from settings import Settings
from training import run_folder
from training.flags import RECIPES, parse_flags, with_recipe
from training.schedule import learning_rate


def parse(*flags):
    return parse_flags(["--training_data_path", "images", *flags], None)


def test_defaults_are_argmans_recipe():
    settings, _, restore = parse()
    assert (settings.input_size, settings.batch_size_per_gpu, settings.weight_decay) == (512, 14, 1e-5)
    assert (settings.sampling, settings.loss, restore) == ("argman", "argman", False)
    assert [learning_rate(step, settings) for step in (0, 9999, 20000)] == pytest.approx([1e-4, 1e-4, 8.836e-5])


def test_linear_schedule_warms_up_and_runs_down():
    settings = Settings(schedule="linear", learning_rate=1, warmup_steps=9, max_steps=100)
    assert [learning_rate(step, settings) for step in (0, 9, 30, 65, 93)] == pytest.approx([0.1, 1, 1, 0.5, 0.1])


@pytest.mark.parametrize("flag, expected", [("--restore", True), ("--restore=True", True), ("--restore=false", False)])
def test_switches(flag, expected):
    assert parse(flag, "--seed=1")[2] is expected


@pytest.mark.parametrize("recipe", RECIPES)
def test_flags_override_a_recipe_and_the_result_is_restored(recipe, tmp_path):
    flags = ["--input_size=128", "--pretrained_model_path=none", "--data_shares=", '--gt_path=路 "a"\\b']
    settings, _, _ = parse(f"--recipe={recipe}", *flags)
    assert settings.input_size == 128
    run_folder.RunFolder(tmp_path).save_settings(settings)
    restored, _, _ = parse_flags([f"--checkpoint_path={tmp_path}", "--restore"], None)
    assert restored == settings


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--input_size=100", "multiple of 32"),
        ("--geometry=OVAL", "one of RBOX"),
        ("--backbone=lenet", "one of resnet_v1_50, "),
        ("--geometry=ENDS", "locality decoder cannot read ENDS maps: choose components, rotated_components, ends"),
        ("--decoder=ends", "cannot read RBOX"),
        ("--loss=advanced_east", "add --geometry=ENDS"),
        ("--scales=1,9", "numbers up to 2"),
        ("--learning_rate=nan", "above 0"),
        ("--gpu_list=0,0", "different GPU numbers"),
        ("--mine_steps=5", "sampling=words"),
        ("--rendered_lines", "needs a --rendered_share"),
        ("--data_shares=1,x", "numbers above 0"),
        ("--data_shares=1,2", "one number for each training folder"),
        ("--max_word_height=30", "min_word_height must be above 0"),
        ("--recipe=absent", "one of accurate"),
        ("--pretrained_model_path=", "is empty"),
    ],
)
def test_bad_flags(flag, message):
    with pytest.raises(InputError, match=message):
        parse(flag)


@pytest.mark.parametrize("text, message", [("sead = 1", "sead"), ('seed = "1"', "type int"), ("\nseed 1", "line 2")])
def test_bad_recipes(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.toml: .*{message}"):
        parse(f"--recipe={tmp_path / 'mine.toml'}")


def test_a_recipe_extends_another(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "cpu"\nseed = 3\nmax_steps = 4')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\nseed = 5')
    settings, _, _ = parse(f"--recipe={tmp_path / 'mine.toml'}")
    assert (settings.input_size, settings.max_steps, settings.seed) == (256, 4, 5)
    (tmp_path / "base.toml").write_text('extends = "mine.toml"')
    with pytest.raises(InputError, match="extends itself"):
        parse(f"--recipe={tmp_path / 'mine.toml'}")


def test_the_published_recipes():
    assert parse("--recipe=argman")[0] == parse("--max_steps=49491", "--validate_steps=0")[0]
    paper = parse("--recipe=paper")[0]
    assert [learning_rate(step, paper) for step in (0, 27300, 54600, 81900)] == pytest.approx([1e-3, 1e-4, 1e-5, 1e-5])


def test_the_latest_checkpoint_is_the_highest_step(tmp_path):
    for step in (900, 1000):
        (tmp_path / f"model.ckpt-{step}.index").touch()
    assert find_checkpoint(tmp_path) == tmp_path / "model.ckpt-1000"
    assert find_checkpoint(tmp_path / "model.ckpt-900.index") == tmp_path / "model.ckpt-900"


def test_a_folder_in_use_is_refused_before_its_first_checkpoint(three_scenes, tmp_path):
    with run_folder.open_locked(tmp_path / "run", False), pytest.raises(InputError, match="another run is training"):
        multigpu_train.main([f"--training_data_path={three_scenes}", f"--checkpoint_path={tmp_path / 'run'}"])


def test_runs_that_cannot_work_stop_before_writing(three_scenes, tmp_path):
    def refused(data, message, *flags):
        with pytest.raises(InputError, match=message):
            multigpu_train.main([f"--training_data_path={data}", f"--checkpoint_path={tmp_path / 'run'}", *flags])
        assert not (tmp_path / "run").exists()

    (tmp_path / "empty").mkdir()
    refused(tmp_path / "empty", "no images found")
    refused(tmp_path / "absent", "no such file")
    refused(three_scenes, "no run to restore", "--restore")
    for label in three_scenes.glob("*.txt"):
        label.write_text("10,10,110,10,110,40,10,40,###\n")
    refused(three_scenes, "no words to learn from.*###")


@pytest.mark.parametrize(
    "recipe", ["cpu_refine", "accurate", "finetune", "faithful_cpu_refine", "pvanet2x", "vgg16_refine"]
)
def test_a_later_stage_needs_its_first_stage_unless_it_is_resumed(recipe, tmp_path):
    with pytest.raises(InputError, match=rf"{recipe}\.toml describes.*--pretrained_model_path"):
        parse(f"--recipe={recipe}")
    settings, _, _ = parse(f"--recipe={recipe}", "--pretrained_model_path=none")
    run_folder.RunFolder(tmp_path).save_settings(settings)
    assert parse(f"--recipe={recipe}", "--restore", f"--checkpoint_path={tmp_path}")[0] == settings


@pytest.mark.parametrize("name, recipe", [("accurate", "accurate"), ("fast", "broad_fast")])
def test_a_shipped_models_thresholds_are_its_recipes(name, recipe):
    assert with_recipe(Settings(), recipe).spec == OnnxNetwork(name).spec


@pytest.mark.parametrize("geometry, decoder", [("RBOX", "curves"), ("QUAD", "position")])
def test_a_model_of_curves_passes_on_a_decoder_that_suits_the_new_geometry(tmp_path, geometry, decoder):
    (tmp_path / "start.npz").write_bytes(npz_weights.pack({}, Settings(decoder="curves").spec))
    assert parse(f"--pretrained_model_path={tmp_path / 'start.npz'}", f"--geometry={geometry}")[0].decoder == decoder


def test_every_flag_of_argmans_is_accepted():
    flags = (
        "--input_size=512 --batch_size_per_gpu=14 --num_readers=24 --learning_rate=0.0001 --max_steps=100000 "
        "--moving_average_decay=0.997 --gpu_list=0 --checkpoint_path=run --restore=False --save_checkpoint_steps=1000 "
        "--save_summary_steps=100 --max_image_large_side=1280 --max_text_size=800 --min_text_size=10 "
        "--min_crop_side_ratio=0.1 --geometry=RBOX --text_scale=512"
    )
    assert parse(*flags.split())[0] == parse("--num_readers=24")[0]


def test_help_has_named_groups_and_a_placeholder_for_each_value(capsys):
    with pytest.raises(SystemExit):
        parse("--help")
    printed = capsys.readouterr().out
    assert all(f"\n{group}:\n" in printed for group in ("the run", "data", "the loss", "the optimiser"))
    for name in vars(Settings()):
        assert re.search(rf"--{name} (\[True\|False\]|[A-Z]+)\s", printed), name
