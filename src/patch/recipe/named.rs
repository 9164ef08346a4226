//! The built-in recipes. Each has its Python library's defaults, names and types.

use crate::{
    Alpha, Arithmetic, Content, DType, Filter, Layout, Normalize, Output, RecipeRules, Resampler,
    Round, Size, SizeRule,
};

const BYTE_TO_UNIT: f64 = 1.0 / 255.0;

const HALF: Normalize = Normalize { mean: [0.5; 3], std: [0.5; 3] };
pub(super) const IMAGENET: Normalize =
    Normalize { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
pub(super) const CLIP: Normalize = Normalize {
    mean: [0.48145466, 0.4578275, 0.40821073],
    std: [0.26862954, 0.26130258, 0.27577711],
};

pub(super) fn rules(name: &str) -> Option<RecipeRules> {
    let rules = match name {
        "jtp3" => jtp3(),
        "siglip2" => siglip2(),
        "timm-naflex" => timm_naflex(),
        "qwen2-vl" => qwen2_vl(),
        "vit" => vit(),
        "clip" => clip(),
        "dinov2" => dinov2(),
        _ => return None,
    };
    Some(rules)
}

pub(super) fn jtp3() -> RecipeRules {
    RecipeRules {
        name: "jtp3".into(),
        icc: true,
        alpha: Alpha::Black,
        size: SizeRule::Shrink { max_seq_len: 1024 },
        filter: Filter::Lanczos,
        reduce: true,
        rescale: None,
        normalize: None,
        layout: Layout::Patches { channels_last: true },
        tensors: vec![
            Output::pixels("patches"),
            Output::new("coords", Content::Coords, DType::I16),
            Output::new("valid", Content::Valid, DType::Bool),
            Output::new("grid", Content::Grid, DType::I64),
        ],
        ..vit()
    }
}

pub(super) fn siglip2() -> RecipeRules {
    RecipeRules {
        name: "siglip2".into(),
        size: SizeRule::Fit { max_seq_len: 256 },
        layout: Layout::Patches { channels_last: true },
        tensors: vec![
            Output::pixels("pixel_values"),
            Output::new("pixel_attention_mask", Content::Valid, DType::I32),
            Output::new("spatial_shapes", Content::Grid, DType::I64),
        ],
        ..vit()
    }
}

pub(super) fn timm_naflex() -> RecipeRules {
    RecipeRules {
        name: "timm-naflex".into(),
        exif: false,
        size: SizeRule::Fit { max_seq_len: 576 },
        filter: Filter::Bicubic,
        arithmetic: Arithmetic::Timm,
        layout: Layout::Patches { channels_last: true },
        tensors: vec![
            Output::pixels("patches"),
            Output::new("patch_coord", Content::Coords, DType::I64),
            Output::new("patch_valid", Content::Valid, DType::Bool),
        ],
        ..vit()
    }
}

fn qwen2_vl() -> RecipeRules {
    RecipeRules {
        name: "qwen2-vl".into(),
        convert_rgb: true,
        patch_size: 14,
        size: SizeRule::Area { min_pixels: 56 * 56, max_pixels: 28 * 28 * 1280 },
        filter: Filter::Bicubic,
        normalize: Some(CLIP),
        layout: Layout::Packed { merge_size: 2, temporal_patch_size: 2 },
        tensors: vec![
            Output::pixels("pixel_values"),
            Output::new("image_grid_thw", Content::GridThw, DType::I64),
        ],
        ..vit()
    }
}

pub(super) fn vit() -> RecipeRules {
    RecipeRules {
        name: "vit".into(),
        sample_range: None,
        targets: None,
        exif: true,
        icc: false,
        alpha: Alpha::Drop,
        convert_rgb: false,
        augment: None,
        mixup: 0.0,
        cutmix: 0.0,
        seq_lens: Vec::new(),
        random_crop: None,
        middle: None,
        clip: None,
        trim: false,
        align: false,
        square: None,
        patch_size: 16,
        size: SizeRule::Exact { width: 224, height: 224 },
        multiple: None,
        filter: Filter::Bilinear,
        resampler: Resampler::Pillow,
        floats: None,
        points: None,
        reduce: false,
        crop: None,
        crop_round: Round::Down,
        canvas: None,
        tiles: None,
        fill: [0; 3],
        flip: 0.0,
        rescale: Some(BYTE_TO_UNIT),
        offset: 0.0,
        normalize: Some(HALF),
        divide: None,
        arithmetic: Arithmetic::Transformers,
        dtype: DType::F32,
        bgr: false,
        pad: None,
        layout: Layout::Image,
        tensors: vec![Output::pixels("pixel_values")],
    }
}

fn clip() -> RecipeRules {
    RecipeRules {
        name: "clip".into(),
        convert_rgb: true,
        patch_size: 32,
        size: SizeRule::ShortestEdge { pixels: 224 },
        filter: Filter::Bicubic,
        crop: Some(Size { width: 224, height: 224 }),
        normalize: Some(CLIP),
        ..vit()
    }
}

fn dinov2() -> RecipeRules {
    RecipeRules {
        name: "dinov2".into(),
        patch_size: 14,
        size: SizeRule::ShortestEdge { pixels: 256 },
        normalize: Some(IMAGENET),
        ..clip()
    }
}
