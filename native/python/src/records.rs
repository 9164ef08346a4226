//! What was done to a batch's pictures. Few callers read it, so it becomes JSON only when they do.

use patchfeed::{Info, Mixed};
use pyo3::prelude::*;

use crate::batch::json;
use crate::recipe::Recipe;

#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Records(pub Vec<Info>);

#[pymethods]
impl Records {
    /// Unpickles one.
    #[new]
    fn restore(infos: &str) -> PyResult<Self> {
        serde_json::from_str(infos).map(Self).map_err(crate::errors::invalid)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.infos(),)
    }

    fn infos(&self) -> String {
        json(&self.0)
    }

    fn steps(&self, recipe: &Recipe) -> String {
        json(&Vec::from_iter(self.0.iter().map(|info| recipe.0.settings.recipe.steps(info))))
    }

    fn mixes(&self) -> String {
        json(&Mixed::of_batch(&Vec::from_iter(&self.0)))
    }
}
