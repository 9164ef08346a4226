//! What a loader does about failures: it fills their places, logs them, and ends an epoch of too many.

use wasm_bindgen::prelude::*;

use super::fault_from;
use crate::schedule::{self, Counted};
use crate::{Failure, State};

/// See [`schedule::filled`].
#[wasm_bindgen]
pub fn filled(loaded: usize, size: usize) -> Vec<usize> {
    schedule::filled(loaded, size).collect()
}

/// See [`schedule::Failures`], whose methods these are. Two give the error that ends the epoch.
#[wasm_bindgen]
pub struct Failures(schedule::Failures);

#[wasm_bindgen]
impl Failures {
    /// One that has counted nothing.
    #[wasm_bindgen(constructor)]
    pub fn new(max_share: Option<f64>) -> Result<Failures, JsError> {
        Ok(Self(schedule::Failures::new(max_share)?))
    }

    /// Takes the JSON of the position that the epoch was resumed at, if it was.
    pub fn begin(&mut self, resumed: &str) {
        self.0.begin(serde_json::from_str(resumed).is_ok_and(State::is_mid_epoch));
    }

    /// The key of a sample that loaded.
    pub fn see(&mut self, key: &str) {
        self.0.see(key);
    }

    /// Each failure is a key, a fault's JSON and a slot.
    pub fn deliver(
        &mut self,
        loaded: u32,
        keys: Vec<String>,
        faults: Vec<String>,
        slots: &[usize],
        samples: Option<f64>,
    ) -> Option<String> {
        let failure = |(key, fault): (String, String)| Failure::new(key, fault_from(&fault));
        let errors = Vec::from_iter(keys.into_iter().zip(faults).map(failure));
        let (loaded, epoch_samples) = (loaded.into(), samples.map(|count| count as u64));
        let counted = Counted { loaded, errors: &errors, slots, epoch_samples };
        self.0.deliver(counted).err().map(|error| error.to_string())
    }

    /// The epoch has no more batches.
    pub fn end(&mut self, samples: Option<f64>) -> Option<String> {
        self.0.end(samples.map(|count| count as u64)).err().map(|error| error.to_string())
    }

    /// The lines to log.
    pub fn says(&mut self) -> Vec<String> {
        self.0.says()
    }
}
