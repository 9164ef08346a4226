//! What configs may hold, beyond the ones that `python` compares.

use patchfeed::{Recipe, Resampler};
use serde_json::{Value, json};

use crate::{assert_refused, every_host, named, read};

fn config(family: &str, mut options: Value) -> Value {
    options["image_processor_type"] = json!(format!("{family}ImageProcessor"));
    options
}

#[every_host]
fn an_option_that_cannot_be_honoured_is_named() {
    let cases = [
        ("VitPose", json!({}), "image_processor_type is \"VitPoseImageProcessor\""),
        ("Gemma3", json!({"do_pan_and_scan": true, "size": [8, 9]}), "size is [8,9]"),
        ("Aria", json!({"split_image": true}), "split_image"),
        ("Fuyu", json!({"padding_mode": "reflect"}), "padding_mode"),
        ("Fuyu", json!({"padding_value": 0.5}), "padding_value"),
        ("Emu3", json!({"do_pad": false}), "do_pad"),
        ("MiniCPMOcr", json!({"small_image_upsize": "adaptive"}), "small_image_upsize"),
        ("Molmo2", json!({"overlap_margins": [20, 7]}), "overlap_margins"),
        ("Molmo2", json!({"resample": 1}), "resample is 1"),
        ("NemotronH_Omni_Reasoning_V3", json!({"max_model_len": 2048}), "max_model_len"),
        ("NemotronH_Omni_Reasoning_V3", json!({"downsample_ratio": 0}), "downsample_ratio"),
        ("Perceiver", json!({"crop_size": 200}), "crop_size"),
        ("PPDocLayoutV4", json!({"image_mean": 0.5}), "image_mean"),
        ("PPOCRV5ServerDet", json!({"limit_type": "long"}), "limit_type"),
        ("RfDetr", json!({"do_rescale": false}), "do_rescale"),
        ("DepthPro", json!({"do_rescale": false}), "do_rescale"),
        ("NemotronH_Omni_Reasoning_V3", json!({"do_rescale": false}), "do_rescale"),
        ("Tvp", json!({"constant_values": 1}), "constant_values"),
        ("Donut", json!({"do_thumbnail": false}), "do_thumbnail"),
        ("Gemma4", json!({"resample": 0}), "resample"),
        ("Owlv2", json!({"do_rescale": false}), "do_rescale"),
        ("Pix2Struct", json!({"is_vqa": true}), "is_vqa"),
        ("LlavaNext", json!({"size": 336}), "crop_size"),
        ("LlavaOnevision", json!({"image_grid_pinpoints": [[9, 9]]}), "image_grid_pinpoints[0]"),
        ("DPT", json!({"size": 48, "ensure_multiple_of": 32}), "ensure_multiple_of"),
        ("ViT", json!({"do_flip_channel_order": true}), "do_flip_channel_order"),
        ("ViT", json!({"resample": 4}), "resample is 4"),
        ("ViT", json!({"resample": "bicubic"}), "resample"),
        ("ViT", json!({"data_format": "channels_last"}), "data_format"),
        ("ViT", json!({"auto_map": {"AutoImageProcessor": "own.Code"}}), "auto_map"),
        ("ViT", json!({"size": {"shortest_edge": 8, "max_pixels": 9}}), "size.max_pixels"),
        ("ViT", json!({"size": {"height": 224}}), "size"),
        ("ViT", json!({"size": 0}), "size"),
        ("ViT", json!({"size": 22.4}), "size is 22.4"),
        ("ViT", json!({"size": null}), "size is null"),
        ("ViT", json!({"do_resize": "false"}), "do_resize"),
        ("ViT", json!({"do_center_crop": true}), "crop_size is null"),
        ("ViT", json!({"image_mean": [0.5]}), "image_mean"),
        ("ViT", json!({"image_std": [1, 0, 1]}), "image_std"),
        ("ViT", json!({"rescale_factor": 0}), "rescale_factor"),
        ("CLIP", json!({"use_square_size": true}), "use_square_size"),
        ("ConvNext", json!({"size": 224, "crop_pct": 0}), "crop_pct"),
        ("ConvNext", json!({"size": [9, 9]}), "size"),
        ("Siglip2", json!({"do_resize": false}), "do_resize"),
        ("Siglip2", json!({"max_num_patches": 0}), "max_num_patches"),
        ("Qwen2VL", json!({"size": {"height": 28, "width": 28}}), "size.height"),
        ("Qwen2VL", json!({"merge_size": 0}), "merge_size"),
    ];
    for (family, options, words) in cases {
        assert_refused(read(&config(family, options)), words);
    }
    let timm = |arguments| json!({"architecture": "naflexvit_a", "pretrained_cfg": {}, "model_args": arguments});
    assert_refused(read(&timm(json!({"in_chans": 1}))), "model_args.in_chans");
    assert_refused(read(&timm(json!({"patch_size": [8, 16]}))), "model_args.patch_size");
    let open_clip = json!({"model_cfg": {"vision_cfg": {}}, "preprocess_cfg": {"sharpen": 2}});
    assert_refused(read(&open_clip), "preprocess_cfg.sharpen");
}

#[every_host]
fn keys_that_change_nothing_are_accepted() {
    let inert = json!({
        "_valid_processor_keys": ["size"], "auto_map": {"AutoProcessor": "own.Code"},
        "device": "cpu", "do_convert_rgb": false, "do_pad": false, "use_square_size": false,
        "size": {"height": 224.0, "width": 224, "longest_edge": null}, "crop_size": 999,
        "size_divisor": 32, "sampling_rate": 16000,
    });
    assert_eq!(read(&config("ViT", inert)), named("vit").resampler(Resampler::Torchvision));
    assert_eq!(read(&config("Blip", json!({"do_pad": true}))), read(&config("Blip", json!({}))));
}

#[every_host]
fn a_config_without_a_class_is_vit_unless_that_is_in_doubt() {
    let old = json!({"size": 224, "image_mean": [0.5, 0.5, 0.5]});
    assert_eq!(read(&old), named("vit").resampler(Resampler::Torchvision));
    let cropping = json!({"size": 256, "crop_size": 224, "image_mean": [0.5, 0.5, 0.5]});
    assert_refused(read(&cropping), "image_processor_type is missing");
    assert_refused(read(&json!({})), "image_processor_type is missing");
    let pose = Recipe::from_config(&old.to_string(), Some(r#"{"model_type": "vitpose"}"#));
    assert_refused(pose, "model_type is \"vitpose\"");
}

#[every_host]
fn the_models_config_tells_the_patch_size_of_whole_pictures_only() {
    let patch_size = |family, model: Value| {
        let (config, model) = (config(family, json!({})).to_string(), model.to_string());
        Recipe::from_config(&config, Some(&model)).unwrap().rules().patch_size
    };
    assert_eq!(patch_size("ViT", json!({"patch_size": 32})), 32);
    assert_eq!(patch_size("CLIP", json!({"vision_config": {"patch_size": 14}})), 14);
    assert_eq!(patch_size("CLIP", json!({"vision_config": {}})), 32);
    assert_eq!(patch_size("Qwen2VL", json!({"patch_size": 9})), 14);
}

#[every_host]
fn pan_and_scan_takes_the_numbers_of_gemmas_processor_where_the_config_has_none() {
    let numbers = json!({
        "do_pan_and_scan": true, "pan_and_scan_min_crop_size": 256, "pan_and_scan_max_num_crops": 4,
        "pan_and_scan_min_ratio_to_activate": 1.2,
    });
    let bare = read(&config("Gemma3", json!({"do_pan_and_scan": true}))).unwrap();
    assert_eq!(bare, read(&config("Gemma3", numbers)).unwrap());
}

#[every_host]
fn glm5s_wider_blocks_are_refused_under_the_backend_that_ignores_them() {
    let pillow = |keys| read(&config("Glm5Next", keys))?.resampler("pillow".parse()?);
    assert!(pillow(json!({})).is_ok());
    assert_refused(pillow(json!({"patch_expand_factor": 2})), "patch_expand_factor");
}
