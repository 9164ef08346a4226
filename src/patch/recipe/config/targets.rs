//! What an image processor does with `annotations` or `segmentation_maps`.

use super::reader::Reader;
use crate::patch::recipe::targets::class;
use crate::{Error, Pad, SizeRule, TargetForm, TargetRules};

/// The classes that take each form, and those of them that blend a mask's numbers.
const BOXES: &str = "ConditionalDetr DeformableDetr Detr GroundingDino RfDetr RTDetr Yolos";
const MASK: &str = "Beit CHMv2 DPT MobileNetV2 MobileViT Sam Sam2 Sam3 Sapiens2 Segformer";
const SEGMENTS: &str = "Eomt Mask2Former MaskFormer";
const BLENDING: &str = "Beit CHMv2 DPT Sapiens2";
/// Most models of these classes are for another task.
const VERSATILE: &str = "Beit CHMv2 DPT MobileNetV2 MobileViT Sapiens2";

/// Call it once the picture's rules are read.
pub(super) fn read(r: &mut Reader) -> Result<Option<TargetRules>, Error> {
    let family = r.family;
    let is = |classes: &str| classes.split(' ').any(|class| class == family.class);
    let mut rules = TargetRules { reduce: r.on("do_reduce_labels")?, ..TargetRules::default() };
    if is(BOXES) {
        // Where the class has no default, the switch follows `do_normalize`.
        let key = "do_convert_annotations";
        let follows = family.class != "RTDetr" && r.given[key].is_null();
        let converts = r.on(if follows { "do_normalize" } else { key })?;
        rules.form = if converts { TargetForm::Boxes } else { TargetForm::Corners };
    } else if is(SEGMENTS) {
        rules.form = TargetForm::Segments;
        rules.ignore = r.keys.some("ignore_index").as_ref().map(class).transpose()?;
        rules.reduce |= family.class == "Eomt" && rules.ignore.is_some();
    } else if !is(MASK) {
        return Ok(None);
    } else if r.keys.some("mask_size").is_some() {
        rules.ignore = Some(0);
        rules.size = (r.rules.size != SizeRule::Keep).then(|| r.size("mask_size")).transpose()?;
        if let (Some(Pad::Size { .. }), Some(_)) = (r.rules.pad, r.keys.some("mask_pad_size")) {
            rules.pad = Some(r.exact("mask_pad_size")?);
        }
    }
    let heads = r.around.model.and_then(|model| model["architectures"][0].as_str());
    rules.sought =
        !is(VERSATILE) || rules.reduce || heads.is_some_and(|name| name.contains("Segmentation"));
    Ok(Some(TargetRules { blends: is(BLENDING), ..rules }))
}
