"""From a data set's download to one table of results: `make reproduce DATA=FOLDER [TABLE=NAME]`.

Run it again to go on after a stop. Other flags go to each stage of training, as in `--gpu_list=1`.
"""

from __future__ import annotations

import argparse
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Callable, Mapping, NamedTuple, Sequence

from east.cli.running import run_command
from east.detection.network import SHIPPED_MODELS
from east.detection.options import OPTIONS
from east.errors import InputError
from east.io.files import open_zip
from east.io.images import find_images
from render_set import SYSTEM_FONTS
from settings import SETTINGS_FILE, Settings
from synth.faces import find_faces
from synth.languages import LANGUAGES
from synth.sets import usable_languages
from training.flags import with_recipe
from training.stopping import SIGNALS

# The organisers' names for the downloads.
ICDAR_2015_FILES = {
    "train_images": "ch4_training_images",
    "train_gt": "ch4_training_localization_transcription_gt",
    "test_images": "ch4_test_images",
    "test_gt": "Challenge4_Test_Task1_GT",
}
ICDAR_2013_FILES = {"test_images": "Challenge2_Test_Task12_Images", "test_gt": "Challenge2_Test_Task1_GT"}
TD500_FOLDERS = {"train": "train", "test": "test"}
TOTAL_TEXT_FOLDER = "total_text"  # as the DB detector's authors laid it out
TOTAL_TEXT_FOLDERS = {name: name for name in ("train_images", "train_gts", "test_images", "test_gts")}
ALSO_IN_TOTAL_TEXT_TEST = ("img81", "img212")
# render_set.py's flags for each folder. The second holds the kinds that take the longest to learn.
# A kind that is named three times is drawn three times as often.
RENDERED_FOLDERS = {
    "rendered": "--count=3000 --seed=1",
    "rendered_signs": "--count=500 --seed=2 --kinds stacked stacked stacked curved pattern",
}

# Each stage's recipe, and the stage whose weights it starts from.
ICDAR_2015_STAGES = {"cpu": None, "cpu_refine": "cpu", "accurate": "cpu_refine", "fast": None}
# Validation chose these for cpu_refine's weights. Its recipe cannot hold them, as they would slow its mining down.
ARGMAN_GRAPH_OPTIONS = ["--scales=1.25", "--decoder=position", "--score_threshold=0.7", "--min_confidence=0.7"]
# And these for td500_refine's, whose recipe mines at a lower threshold.
TD500_OPTIONS = ["--decoder=lines", "--score_threshold=0.9", "--min_confidence=0.6"]


class Job(NamedTuple):
    download: Path
    runs: Path
    training_flags: Sequence[str]


def icdar2015(job: Job) -> None:
    """Train and score three models on ICDAR 2015 alone: argman's graph by our recipe, a larger one and a small one."""
    data = _unpack(job, "icdar2015", ICDAR_2015_FILES)
    _train_on_icdar_2015(job, data)
    for name, stage, options in (
        ("argman_graph", "cpu_refine", ARGMAN_GRAPH_OPTIONS),
        ("accurate", "accurate", _options_of("accurate")),
        ("fast", "fast", _options_of("fast")),
    ):
        exported = _export(job, name, job.runs / stage, options)
        _score(job, name, exported, data["test_images"], data["test_gt"])


def broad(job: Job) -> None:
    """Go on from those models with Total-Text and rendered text too, and score the results on both test sets."""
    total_text = _unpack(job._replace(download=job.download / TOTAL_TEXT_FOLDER), "total_text", TOTAL_TEXT_FOLDERS)
    icdar = _unpack(job, "icdar2015", ICDAR_2015_FILES)
    _check_fonts()
    photos = job.runs / "total_text_training"
    _make_once(photos, partial(_link_training_photos, total_text))
    for name, flags in RENDERED_FOLDERS.items():
        _make_once(job.runs / name, partial(_render, flags))
    _train_on_icdar_2015(job, icdar)

    folders = [icdar["train_images"], photos, *(job.runs / name for name in RENDERED_FOLDERS)]
    label_folders = [icdar["train_gt"], *folders[1:]]
    images, labels = _joined(folders), _joined(label_folders)
    fast = _train(job, "broad_fast", images, labels, f"--pretrained_model_path={job.runs / 'fast'}")
    # The larger model starts with the smaller one's hard negatives, which saves it a slow search.
    searches = sorted(fast.glob("hard_negatives-*.json"), key=lambda file: int(file.stem.split("-")[1]))
    start = [f"--pretrained_model_path={job.runs / 'accurate'}"]
    if searches:
        start.append(f"--hard_negatives_path={searches[-1]}")
    accurate = _train(job, "broad_accurate", images, labels, *start)

    for run in (fast, accurate):
        name = run.name
        exported = _export(job, name, run, _options_of(name))
        _score(job, name, exported, icdar["test_images"], icdar["test_gt"])
        _score(job, f"{name}_total_text", exported, total_text["test_images"], total_text["test_gts"], "--polygons")
    _train_direction_classifier(job, folders[:3], label_folders[:3])


def faithful(job: Job) -> None:
    """Train argman's graph with his loss alone, and score the checkpoint with the paper's NMS."""
    data = _unpack(job, "icdar2015", ICDAR_2015_FILES)
    first = _train(job, "faithful_cpu", data["train_images"], data["train_gt"])
    start = f"--pretrained_model_path={first}"
    second = _train(job, "faithful_cpu_refine", data["train_images"], data["train_gt"], start)
    _score(job, "faithful", second, data["test_images"], data["test_gt"])


def backbones(job: Job) -> None:
    """Train and score the paper's PVANet, PVANet2x and VGG16."""
    data = _unpack(job, "icdar2015", ICDAR_2015_FILES)
    _run(
        "-m",
        "benchmarks.backbones",
        f"--runs={job.runs / 'backbones'}",
        f"--training_data_path={data['train_images']}",
        f"--gt_path={data['train_gt']}",
        *["--test", str(data["test_images"]), str(data["test_gt"])],
        *job.training_flags,
    )


def td500(job: Job) -> None:
    """Adapt the accurate model to MSRA-TD500's lines, and score it by that set's own protocol."""
    data = _unpack(job, "msra_td500", TD500_FOLDERS)
    first = _train(job, "td500", data["train"], data["train"])
    run = _train(job, "td500_refine", data["train"], data["train"], f"--pretrained_model_path={first}")
    exported = job.runs / "td500.onnx"
    _run("export.py", f"--checkpoint_path={run}", f"--output={exported}", "--int8", *TD500_OPTIONS)
    _score(job, "td500", exported, data["test"], data["test"])


def icdar2013(job: Job) -> None:
    """Score both shipped models by DetEval. Neither has trained on this set."""
    data = _unpack(job, "icdar2013", ICDAR_2013_FILES)
    for name, model in SHIPPED_MODELS.items():
        _score(job, f"icdar2013_{name}", model, data["test_images"], data["test_gt"], "--label_format=icdar2013")


TABLES = {table.__name__: table for table in (icdar2015, broad, faithful, backbones, td500, icdar2013)}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder with the data set's zips, or their unpacked folders")
    parser.add_argument("--table", choices=TABLES, default="icdar2015", help="the table to make (default: icdar2015)")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where everything is written (default: runs)")
    flags, training_flags = parser.parse_known_args(argv)
    # The path is absolute, so that a run called `fast` is never taken for the shipped model.
    TABLES[flags.table](Job(flags.data, flags.runs.resolve(), training_flags))


def _train_on_icdar_2015(job: Job, data: Mapping[str, Path]) -> None:
    for recipe, earlier in ICDAR_2015_STAGES.items():
        start = [f"--pretrained_model_path={job.runs / earlier}"] if earlier else []
        _train(job, recipe, data["train_images"], data["train_gt"], *start)


def _train(job: Job, recipe: str, images: Path | str, labels: Path | str, *start_flags: str) -> Path:
    """Start or resume the run of a recipe, and return its folder."""
    folder = job.runs / recipe
    own_flags = ["--restore"] if (folder / SETTINGS_FILE).exists() else [f"--recipe={recipe}", *start_flags]
    data_flags = [f"--training_data_path={images}", f"--gt_path={labels}"]
    _run("multigpu_train.py", *own_flags, f"--checkpoint_path={folder}", *data_flags, *job.training_flags)
    return folder


def _train_direction_classifier(job: Job, images: Sequence[Path], labels: Sequence[Path]) -> None:
    """The folders are ICDAR 2015's, Total-Text's and the rendered one. Total-Text's labels ignore EXIF."""
    output = job.runs / "direction.onnx"
    if not output.exists():
        data_flags = [f"--training_data_path={_joined(images)}", f"--gt_path={_joined(labels)}"]
        _run("-m", "training.direction", f"--output={output}", *data_flags, "--label_coordinates=,stored,")


def _joined(folders: Sequence[Path]) -> str:
    return ",".join(map(str, folders))


def _options_of(recipe: str) -> list[str]:
    """Return a recipe's detection options as flags, since a resumed run keeps those that it began with."""
    settings = with_recipe(Settings(), recipe)
    return [f"--{name}={getattr(settings, name)}" for name in OPTIONS]


def _export(job: Job, name: str, run: Path, options: Sequence[str]) -> Path:
    """Write a run's trainable weights and its int8 model, and return the second."""
    exported = job.runs / f"{name}.onnx"
    _run("export.py", f"--checkpoint_path={run}", f"--output={exported.with_suffix('.npz')}", *options)
    _run("export.py", f"--checkpoint_path={run}", f"--output={exported}", "--int8", *options)
    return exported


def _score(job: Job, name: str, model: Path, images: Path, labels: Path, *flags: str) -> None:
    inputs = [f"--checkpoint_path={model}", f"--test_data_path={images}", f"--gt_path={labels}", *flags]
    _run("eval.py", *inputs, f"--output_dir={job.runs / f'{name}_results'}", "--no_write_images", "--confidences")


def _unpack(job: Job, data_set: str, downloads: Mapping[str, str]) -> dict[str, Path]:
    """Return the folder of each part of a data set. Every part is looked for before any zip is unpacked."""
    sources = {part: _find_part(job.download, part, name) for part, name in downloads.items()}
    return {part: _as_folder(source, job.runs / data_set / part) for part, source in sources.items()}


def _find_part(download: Path, part: str, official_name: str) -> Path:
    present = {path.name.lower(): path for path in download.glob("*")}
    for name in (official_name, f"{official_name}.zip", part, f"{part}.zip"):
        if name.lower() in present:
            return present[name.lower()]
    raise InputError(f"{download}: has no {official_name}.zip, nor a folder of that name or called {part}")


def _as_folder(source: Path, folder: Path) -> Path:
    if source.is_dir():
        return source
    _make_once(folder, partial(_unzip, source))
    return folder


def _unzip(source: Path, folder: Path) -> None:
    with open_zip(source) as archive:
        archive.extractall(folder)


def _link_training_photos(total_text: Mapping[str, Path], folder: Path) -> None:
    """Link Total-Text's training images and their labels into a folder, but for those that its test split has too."""
    folder.mkdir(parents=True)
    for image in find_images(total_text["train_images"]):
        if image.stem not in ALSO_IN_TOTAL_TEXT_TEST:
            for file in (image, total_text["train_gts"] / f"{image.name}.txt"):
                (folder / file.name).symlink_to(file.resolve())


def _check_fonts() -> None:
    """render_set.py leaves out what no font can draw, and the models would then never learn it."""
    faces = [face for face in find_faces([SYSTEM_FONTS]) if not face.is_held_out]
    has_every_language = bool(faces) and usable_languages(faces, None).keys() == LANGUAGES.keys()
    if not has_every_language or not any(face.is_seven_segment for face in faces):
        raise InputError(f"{SYSTEM_FONTS}: some fonts are missing. Install the packages that synth/fonts.txt lists")


def _render(flags: str, folder: Path) -> None:
    _run("render_set.py", str(folder), "--faces=training", *flags.split())


def _make_once(folder: Path, fill: Callable[[Path], None]) -> None:
    """Fill a folder, unless it is there already. It gets its name last, so that a stop leaves no half of a data set."""
    if not folder.exists():
        unfinished = folder.with_name(f".{folder.name}")
        shutil.rmtree(unfinished, ignore_errors=True)
        fill(unfinished)
        unfinished.rename(folder)


def _run(*arguments: str) -> None:
    """Run Python from the checkout's root, which is where `make` runs this."""
    print(f"\n$ python {' '.join(arguments)}", flush=True)
    step = subprocess.Popen([sys.executable, *arguments])
    for number in SIGNALS:  # pass them on, and wait while it saves
        signal.signal(number, lambda number, frame: step.send_signal(number))
    if step.wait():
        sys.exit("That step did not finish. Run the same command to go on from here.")


if __name__ == "__main__":
    run_command(main)
