"""From the ICDAR 2015 download to scored models: `make reproduce DATA=FOLDER`. Run it again to go on after a stop.

Other flags go to each stage of training, as in `--gpu_list=1`.
"""

from __future__ import annotations

import argparse
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Sequence

from east.errors import InputError, run_command
from training.settings import SETTINGS_FILE
from training.stopping import SIGNALS

ROOT = Path(__file__).resolve().parent.parent

# The organisers' names for the four downloads.
PARTS = {
    "train_images": "ch4_training_images",
    "train_gt": "ch4_training_localization_transcription_gt",
    "test_images": "ch4_test_images",
    "test_gt": "Challenge4_Test_Task1_GT",
}
# Each stage's recipe, and the stage whose weights it starts from in place of ImageNet's.
STAGES = {"cpu": None, "cpu_refine": "cpu", "accurate": "cpu_refine", "fast": None}
# The stage that each model comes from, and the options that validation chose for it.
MODELS = {
    "argman_graph": (
        "cpu_refine",
        ["--scales=1.25", "--decoder=position", "--score_threshold=0.7", "--min_confidence=0.7"],
    ),
    "accurate": ("accurate", ["--score_threshold=0.7", "--min_confidence=0.65"]),
    "fast": ("fast", ["--score_threshold=0.5", "--min_confidence=0.7"]),
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder with the four zips, or their unpacked folders")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where everything is written (default: runs)")
    flags, training_flags = parser.parse_known_args(argv)
    sources = {part: _find(flags.data, part) for part in PARTS}
    data = {part: _unpacked(source, flags.runs / "icdar2015" / part) for part, source in sources.items()}

    for stage, earlier in STAGES.items():
        folder, start = flags.runs / stage, (flags.runs / earlier).resolve() if earlier else "imagenet"
        is_begun = (folder / SETTINGS_FILE).exists()
        _run(
            "multigpu_train.py",
            *(["--restore"] if is_begun else [f"--recipe={stage}", f"--pretrained_model_path={start}"]),
            f"--checkpoint_path={folder}",
            f"--training_data_path={data['train_images']}",
            f"--gt_path={data['train_gt']}",
            *training_flags,
        )

    for name, (stage, options) in MODELS.items():
        exported = flags.runs / f"{name}.onnx"
        for form in ([f"--output={exported.with_suffix('.npz')}"], [f"--output={exported}", "--int8"]):
            _run("export.py", f"--checkpoint_path={(flags.runs / stage).resolve()}", *form, *options)
        _run(
            "eval.py",
            f"--checkpoint_path={exported}",
            f"--test_data_path={data['test_images']}",
            f"--gt_path={data['test_gt']}",
            f"--output_dir={flags.runs / f'{name}_results'}",
            "--no_write_images",
            "--confidences",
        )


def _find(data: Path, part: str) -> Path:
    names = [f"{name}{suffix}".lower() for suffix in ("", ".zip") for name in (part, PARTS[part])]
    found = {path.name.lower(): path for path in data.glob("*")}
    for name in (name for name in names if name in found):
        return found[name]
    raise InputError(f"{data}: has no {PARTS[part]}.zip, nor a folder called {PARTS[part]} or {part}")


def _unpacked(source: Path, folder: Path) -> Path:
    if source.is_dir():
        return source
    if not folder.exists():
        partial = folder.with_name(f".{folder.name}")  # so that a stop here leaves no half of a data set
        shutil.rmtree(partial, ignore_errors=True)
        try:
            with zipfile.ZipFile(source) as archive:
                archive.extractall(partial)
        except zipfile.BadZipFile as error:
            raise InputError(f"{source}: not a whole zip file ({error}). Download it again") from error
        partial.rename(folder)
    return folder


def _run(script: str, *arguments: str) -> None:
    print(f"\n$ python {script} {' '.join(arguments)}", flush=True)
    step = subprocess.Popen([sys.executable, ROOT / script, *arguments])
    for number in SIGNALS:  # pass them on, and wait while it saves
        signal.signal(number, lambda number, frame: step.send_signal(number))
    if step.wait():
        sys.exit(f"{script} did not finish. Run the same command to go on from here.")


if __name__ == "__main__":
    run_command(main)
