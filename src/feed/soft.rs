//! Soft targets: a weight for each class, after label smoothing and mixing, as timm makes them.

use crate::error::require;
use crate::{Array, DType, Error, Mixed};

/// The most classes that a row of weights may have.
const MAX_CLASSES: u64 = 1 << 20;

/// What makes `labels` a row of weights for each sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Soft {
    pub(crate) smoothing: f64,
    /// How many classes there are, if the caller says.
    pub(crate) classes: Option<u64>,
    pub(crate) mixes: bool,
}

impl Soft {
    pub(crate) fn check(self) -> Result<(), Error> {
        let Self { smoothing, classes, .. } = self;
        let why =
            format_args!("label_smoothing is {smoothing}; it must be at least 0, and under 1");
        require((0.0..1.0).contains(&smoothing), why)?;
        require(
            classes.is_none_or(|count| (1..=MAX_CLASSES).contains(&count)),
            format_args!("num_classes must be from 1 to {MAX_CLASSES}"),
        )
    }

    pub(crate) fn is_on(self) -> bool {
        self.mixes || self.smoothing > 0.0
    }

    /// A sample whose number is negative has no class, and adds no weight.
    pub(super) fn rows(
        self,
        numbers: &[i64],
        classes: usize,
        mixes: &[Mixed],
    ) -> Result<Array, Error> {
        if let Some(number) = numbers.iter().find(|&&number| number >= classes as i64) {
            return Err(Error::Invalid(format!(
                "a label is {number}, but there are {classes} classes"
            )));
        }
        let other = self.smoothing / classes as f64;
        let [own, other] = [1.0 - self.smoothing + other, other].map(|weight| weight as f32);
        let weight = |number: i64, class: usize| match usize::try_from(number) {
            Ok(number) if number == class => own,
            Ok(_) => other,
            Err(_) => 0.0,
        };
        let mut rows = Array::zeros(DType::F32, vec![numbers.len(), classes]);
        for (at, row) in rows.bytes_mut().as_chunks_mut().0.chunks_exact_mut(classes).enumerate() {
            let (partner, kept) = mixes.get(at).map_or((at, 1.0), |it| (it.partner, it.weight));
            for (class, slot) in row.iter_mut().enumerate() {
                let (own, theirs) = (weight(numbers[at], class), weight(numbers[partner], class));
                *slot = (own * kept as f32 + theirs * (1.0 - kept) as f32).to_le_bytes();
            }
        }
        Ok(rows)
    }
}
