//! Weighted sampling, with and without replacement.

use std::sync::Arc;

use super::random::Random;
use crate::Error;
use crate::error::require;

/// One weight per key, and how many keys an epoch draws. Weights need not sum to 1.
#[derive(Clone, Debug)]
pub struct Weights {
    /// Running totals with replacement; the weights themselves without.
    table: Arc<Vec<f64>>,
    samples: u64,
    replacement: bool,
}

impl Weights {
    /// Each epoch draws `samples` keys, and may draw a key many times.
    pub fn with_replacement(mut weights: Vec<f64>, samples: u64) -> Result<Self, Error> {
        count_positive(&weights)?;
        // Scaling keeps the total finite, and clear of the subnormal numbers.
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let mut total = 0.0;
        for weight in &mut weights {
            total += *weight / largest;
            *weight = total;
        }
        Ok(Self { table: Arc::new(weights), samples, replacement: true })
    }

    /// Each epoch draws `samples` different keys.
    pub fn without_replacement(weights: Vec<f64>, samples: u64) -> Result<Self, Error> {
        let positive = count_positive(&weights)?;
        require(
            samples <= positive,
            format_args!(
                "cannot draw {samples} keys without replacement: only {positive} weights are above 0"
            ),
        )?;
        Ok(Self { table: Arc::new(weights), samples, replacement: false })
    }

    pub(super) fn keys(&self) -> u64 {
        self.table.len() as u64
    }

    pub(super) fn samples(&self) -> u64 {
        self.samples
    }

    pub(super) fn replaces(&self) -> bool {
        self.replacement
    }

    /// The draw at `position`, with replacement.
    pub(super) fn draw(&self, random: Random, position: u64) -> u64 {
        let target = random.unit(position) * self.table[self.table.len() - 1];
        self.table.partition_point(|&total| total <= target) as u64
    }

    /// A whole epoch without replacement: each key arrives after an exponential time whose rate
    /// is its weight, and the first to arrive are drawn.
    pub(super) fn draw_distinct(&self, random: Random) -> Vec<u64> {
        let log_time =
            |index, weight| libm::log(-libm::log(random.unit(index))) - libm::log(weight);
        let mut arrivals: Vec<(f64, u64)> = (0..)
            .zip(self.table.iter())
            .filter(|&(_, &weight)| weight > 0.0)
            .map(|(index, &weight)| (log_time(index, weight), index))
            .collect();
        arrivals.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        arrivals.iter().take(self.samples as usize).map(|&(_, index)| index).collect()
    }
}

pub(super) fn count_positive(weights: &[f64]) -> Result<u64, Error> {
    for (index, weight) in weights.iter().enumerate() {
        require(
            weight.is_finite() && *weight >= 0.0,
            format_args!("weight {index} is {weight}; weights must be finite, and 0 or more"),
        )?;
    }
    let positive = weights.iter().filter(|&&weight| weight > 0.0).count() as u64;
    require(positive > 0, "at least one weight must be above 0")?;
    Ok(positive)
}
