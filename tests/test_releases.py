"""What earlier releases wrote still opens, whole."""

import json

from tiny_runs import saved, train

from east.spec import ModelSpec
from training.settings import Settings

FORMAT_1 = (
    '{"format": 1, "backbone": "resnet_v1_50", "geometry": "RBOX", "text_scale": 256, "max_side": 2400, '
    '"score_threshold": 0.9, "nms_threshold": 0.2, "box_threshold": 0.1, "min_confidence": 0.7}'
)


def test_a_format_1_record_means_argmans_graph_and_decoding():
    spec = ModelSpec.from_json(FORMAT_1, "old")
    assert (spec.merge_width, spec.context, spec.scales, spec.decoder) == (32, "none", "1", "locality")
    assert {**json.loads(FORMAT_1), "format": 2}.items() <= json.loads(spec.to_json()).items()


def test_settings_that_0_1_did_not_have_default_to_what_it_did(tmp_path):
    (tmp_path / "settings.toml").write_text('training_data_path = "a"\ngt_path = ""\nsampling = "words"\n')
    settings = Settings.of_run(tmp_path)
    assert (settings.min_zoom, settings.max_zoom, settings.tilted_share, settings.rendered_share) == (0.7, 1.75, 0, 0)


def test_hard_negatives_with_no_height_are_used_on_resuming(three_scenes, tmp_path):
    train(three_scenes, tmp_path, max_steps=2, mine_steps=1)
    (tmp_path / "hard_negatives-1.json").write_text("[[0, 30.5, 40.5]]")
    train(three_scenes, tmp_path, restore=True, max_steps=3)
    assert saved(tmp_path)["global_step"] == 3
