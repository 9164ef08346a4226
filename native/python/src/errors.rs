//! The crate's errors as the package's exceptions.

use std::fmt::Display;

use patchfeed::Error;
use pyo3::PyErr;

mod classes {
    pyo3::import_exception!(patchfeed._errors, Error);
    pyo3::import_exception!(patchfeed._errors, InputError);
    pyo3::import_exception!(patchfeed._errors, OptionError);
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(_) | Error::Unchosen(_) => invalid(error),
        Error::Io(_) | Error::Failures(_) | Error::Outage(_) => {
            classes::InputError::new_err(error.to_string())
        }
        other => failed(other),
    }
}

pub fn invalid(why: impl Display) -> PyErr {
    classes::OptionError::new_err(why.to_string())
}

pub fn failed(why: impl Display) -> PyErr {
    classes::Error::new_err(why.to_string())
}
