//! The image processor classes of transformers that a recipe can stand in for, and their defaults.

use super::named::{self, CLIP};
use super::rules::*;

/// Which keys of a config a class reads, beyond those that all of them read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// `size` and `crop_size`. A bare number is the side of a square, or the shortest edge.
    Plain {
        square: bool,
    },
    /// `size` and `crop_pct`.
    ConvNext,
    Siglip2,
    Qwen2Vl,
}

const SQUARE: Kind = Kind::Plain { square: true };
const EDGE: Kind = Kind::Plain { square: false };

pub(super) struct Family {
    /// The class's name, up to `ImageProcessor`.
    pub(super) class: &'static str,
    /// The `model_type`s that use it when their config names no class.
    models: &'static [&'static str],
    pub(super) kind: Kind,
    pub(super) defaults: fn() -> RecipeRules,
}

pub(super) const FAMILIES: &[Family] = &[
    Family {
        class: "ViT",
        models: &["vit", "vit_mae", "vit_msn", "ijepa", "swin", "swinv2", "trocr"],
        kind: SQUARE,
        defaults: named::vit,
    },
    Family { class: "CLIP", models: &["clip"], kind: EDGE, defaults: named::clip },
    Family {
        class: "Bit",
        models: &["bit", "dinov2"],
        kind: EDGE,
        defaults: || RecipeRules { name: "bit".into(), patch_size: 14, ..named::clip() },
    },
    Family {
        class: "Siglip2",
        models: &["siglip2"],
        kind: Kind::Siglip2,
        defaults: named::siglip2,
    },
    Family {
        class: "Qwen2VL",
        models: &["qwen2_vl", "qwen2_5_vl", "qwen3_vl"],
        kind: Kind::Qwen2Vl,
        defaults: named::qwen2_vl,
    },
    Family {
        class: "Siglip",
        models: &["siglip", "paligemma"],
        kind: EDGE,
        defaults: || bicubic("siglip", 224),
    },
    Family {
        class: "DeiT",
        models: &["deit"],
        kind: SQUARE,
        defaults: || RecipeRules { crop: named::clip().crop, ..bicubic("deit", 256) },
    },
    Family {
        class: "Blip",
        models: &["blip", "blip-2"],
        kind: SQUARE,
        defaults: || RecipeRules { normalize: Some(CLIP), ..bicubic("blip", 384) },
    },
    Family {
        class: "ConvNext",
        models: &["convnext", "convnextv2", "cvt", "regnet", "resnet"],
        kind: Kind::ConvNext,
        defaults: || RecipeRules {
            size: SizeRule::ShortestEdge { pixels: 384 },
            ..bicubic("convnext", 384)
        },
    },
];

fn bicubic(name: &str, side: u32) -> RecipeRules {
    let size = SizeRule::Exact { width: side, height: side };
    RecipeRules { name: name.into(), size, filter: Filter::Bicubic, ..named::vit() }
}

impl Family {
    /// The family of a class name in any of its spellings.
    pub(super) fn of_class(name: &str) -> Option<&'static Self> {
        let endings =
            ["ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"];
        let stem = endings.iter().find_map(|ending| name.strip_suffix(ending))?;
        FAMILIES.iter().find(|family| family.class == stem)
    }

    pub(super) fn of_model(model_type: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.models.contains(&model_type))
    }
}
