//! A batch's marks as the tensors that the model's own processor returns.

use std::borrow::Borrow;

use super::boxes::sides;
use super::{Mark, Marks, Mask};
use crate::error::require;
use crate::{
    Array, Element, Error, Info, Pad, Patches, Recipe, RecipeRules, Size, TargetForm, TargetRules,
    Tensors,
};

impl Recipe {
    /// The boxes or masks of items that were [annotated](Patches::annotate), under the names that the
    /// model's processor gives them.
    ///
    /// What it returns as a list has the item's place in its name: `labels.0.boxes` is
    /// `labels[0]["boxes"]`, and `mask_labels.1` is `mask_labels[1]`. An item without marks has no
    /// object, and a mask that is all ignored.
    pub fn targets(&self, items: &[impl Borrow<Patches>]) -> Result<Tensors, Error> {
        let each = items.iter().map(Borrow::borrow).map(|item| (item.info(), item.marks()));
        stack(self.rules(), &Vec::from_iter(each))
    }
}

/// The same for items that came apart. There are no tensors if none has marks.
pub(crate) fn stack(
    rules: &RecipeRules,
    items: &[(&Info, Option<&Marks>)],
) -> Result<Tensors, Error> {
    let Some(first) = items.iter().find_map(|(_, marks)| *marks) else {
        return Ok(Tensors::default());
    };
    rules.check_targets()?;
    let is_alike = |marks: &Marks| marks.mask.is_some() == first.mask.is_some();
    require(
        items.iter().all(|(_, marks)| marks.is_none_or(is_alike)),
        "target: some samples have boxes and others a mask",
    )?;
    let target = rules.targets.unwrap_or_default();
    let padded = |info: &Info| info.zeros.grow(info.size());
    let largest = largest(items.iter().map(|(info, _)| padded(info)));
    let (mut out, has_object_masks) = (Named::default(), first.has_object_masks);
    if first.mask.is_some() && target.form != TargetForm::Segments {
        out.classes(target, items, largest);
        return Ok(Tensors(out.0));
    }
    for (at, &(info, marks)) in items.iter().enumerate() {
        let none = Marks { size: info.size(), has_object_masks, ..Marks::default() };
        let size = if rules.pad == Some(Pad::Batch) { largest } else { padded(info) };
        match target.form {
            TargetForm::Segments if first.mask.is_some() || has_object_masks => {
                out.segments(at, target, marks.unwrap_or(&none), size)
            }
            form => out.boxes(at, form, marks.unwrap_or(&none), [info.source, size]),
        }
    }
    Ok(Tensors(out.0))
}

#[derive(Default)]
struct Named(Vec<(String, Array)>);

impl Named {
    fn add<T: Element>(&mut self, name: String, shape: &[usize], values: &[T]) {
        self.0.push((name, Array::from_slice(shape, values).expect("they fill their shape")));
    }

    fn list<T: Element>(&mut self, name: String, values: impl IntoIterator<Item = T>) {
        let values = Vec::from_iter(values);
        self.add(name, &[values.len()], &values);
    }

    /// One tensor of each pixel's class.
    fn classes(&mut self, target: TargetRules, items: &[(&Info, Option<&Marks>)], usual: Size) {
        let masks =
            Vec::from_iter(items.iter().map(|(_, marks)| marks.and_then(|it| it.mask.as_ref())));
        let size = match target.size {
            Some(_) => largest(masks.iter().flatten().map(|mask| mask.size)),
            None => usual,
        };
        let ignore = i64::from(target.ignore.unwrap_or(0));
        let class = |_, number: i32| if number == Mask::OUTSIDE { ignore } else { number.into() };
        self.0.push(("labels".into(), planes(&masks, size, ignore, class)));
    }

    /// A mask of floats for each segment, and their classes.
    fn segments(&mut self, at: usize, target: TargetRules, marks: &Marks, size: Size) {
        let is_seen = |mask: &&Mask| mask.runs.iter().any(|run| run.0 == 1);
        let of_objects = marks.objects.iter().filter_map(|object| {
            Some((Some(object.mask.as_ref().filter(is_seen)?), (1, object.class)))
        });
        let of_mask = marks.segments.iter().map(|&segment| (marks.mask.as_ref(), segment));
        let (masks, segments): (Vec<_>, Vec<_>) = of_mask.chain(of_objects).unzip();
        let shown = |plane: usize, number| f32::from(number == segments[plane].0);
        // transformers pads these with the class to ignore, though they hold only 0 and 1.
        let array = planes(&masks, size, target.ignore.unwrap_or(0) as f32, shown);
        self.0.push((format!("mask_labels.{at}"), array));
        self.list(format!("class_labels.{at}"), segments.iter().map(|segment| segment.1));
    }

    fn boxes(&mut self, at: usize, form: TargetForm, marks: &Marks, [source, padded]: [Size; 2]) {
        let name = |key: &str| format!("labels.{at}.{key}");
        let left = Vec::from_iter(marks.objects.iter().filter(|object| object.edges.is_some()));
        let (own, whole) = (marks.size.sides(), padded.sides());
        let spelled = |edges @ [l, t, r, b]: [f32; 4]| {
            let ([width, height], shrink) = (sides(edges), |i: usize| (own[i] / whole[i]) as f32);
            let middle = [(l + r) / 2.0, (t + b) / 2.0, width, height];
            let share = |i: usize| middle[i] / own[i % 2] as f32 * shrink(i % 2);
            if form == TargetForm::Corners { edges } else { [0, 1, 2, 3].map(share) }
        };
        let boxes = Vec::from_iter(left.iter().filter_map(|it| it.edges).flat_map(spelled));
        let pair = |size: Size| [size.height, size.width].map(i64::from);
        self.list(name("size"), pair(padded));
        self.list(name("image_id"), [marks.image_id]);
        self.list(name("class_labels"), left.iter().map(|object| object.class));
        self.add(name("boxes"), &[left.len(), 4], &boxes);
        self.list(name("area"), left.iter().map(|object| object.area));
        self.list(name("iscrowd"), left.iter().map(|_| 0_i64));
        self.list(name("orig_size"), pair(source));
        let keypoints = Vec::from_iter(left.iter().flat_map(|it: &&Mark| &it.keypoints).copied());
        if let ([_, ..], []) = keypoints.as_chunks::<3>() {
            self.add(name("keypoints"), &[keypoints.len() / 3, 3], &keypoints);
        }
        if marks.has_object_masks {
            let masks = Vec::from_iter(left.iter().map(|object| object.mask.as_ref()));
            self.0.push((name("masks"), planes(&masks, padded, false, |_, number| number == 1)));
        }
    }
}

/// `[masks, height, width]`, with the `value` of each mask's numbers, and `pad` beside and below it.
fn planes<T: Element + Default + PartialEq>(
    masks: &[Option<&Mask>],
    size: Size,
    pad: T,
    value: impl Fn(usize, i32) -> T,
) -> Array {
    let (width, height) = (size.width as usize, size.height as usize);

    let mut array = Array::zeros(T::DTYPE, vec![masks.len(), height, width]);
    let elements = array.as_mut_slice::<T>().expect("it has that type");
    // Memory that stays zeros is never touched, and so costs nothing.
    let set = |part: &mut [T], to: T| {
        if to != T::default() {
            part.fill(to);
        }
    };
    for (at, plane) in elements.chunks_exact_mut((width * height).max(1)).enumerate() {
        let mut runs = masks[at].iter().flat_map(|mask| &mask.runs);
        let own = masks[at].map_or(0, |mask| mask.size.width as usize).min(width);
        for row in plane.chunks_exact_mut(width) {
            let mut x = 0;
            while let Some(&(number, len)) = (x < own).then(|| runs.next()).flatten() {
                let end = width.min(x + len as usize);
                set(&mut row[x..end], value(at, number));
                x = end;
            }
            set(&mut row[x..], pad);
        }
    }
    array
}

fn largest(sizes: impl Iterator<Item = Size>) -> Size {
    sizes.fold(Size::default(), |most, size| Size {
        width: most.width.max(size.width),
        height: most.height.max(size.height),
    })
}
