//! The labels and captions that lie beside a dataset of pictures, as JSON values.

use serde_json::Value;

use super::dataset::Dataset;
use super::element::Element;
use super::explain::unreadable;
use super::region::Region;
use super::{File, Key, Reader, ffi};
use crate::{Array, DType, Fault, Kind, Stage};

/// A row with more elements is data of its own, not a label.
const MAX_ELEMENTS: u64 = 4096;
const MAX_STRING_BYTES: usize = 1 << 20;

impl File {
    /// The other datasets in the group of `name` that have `rows` rows: first those whose rows are
    /// a few numbers or strings, and then the rest.
    pub(crate) fn beside(&self, name: &str, rows: u64) -> Result<[Vec<String>; 2], Fault> {
        let (group, own) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
        let members = self.handle.group(&format!("{group}.")).and_then(|it| it.member_names());
        let [mut values, mut rest] = [Vec::new(), Vec::new()];
        for member in members.map_err(unreadable)?.into_iter().filter(|member| member != own) {
            let path = format!("{group}{member}");
            let Ok(dataset) = Dataset::open(self, &path) else { continue };
            let Some([len, row @ ..]) = dataset.shape.as_deref() else { continue };
            let is_value = match &dataset.element {
                Element::Number(_) => true,
                Element::Sequence(number) => row.is_empty() && number.dtype != DType::U8,
                element => element.is_text(),
            };
            if *len as u64 == rows {
                let is_small = Region::whole(row).bytes(1) <= MAX_ELEMENTS;
                if is_value && is_small { &mut values } else { &mut rest }.push(path);
            }
        }
        Ok([values, rest])
    }
}

impl Reader {
    /// What `key` holds: a number, bool or string, or nested lists of them. NaN is null.
    pub(crate) fn read_value(&mut self, key: &Key) -> Result<Value, Fault> {
        let dataset = self.dataset(&key.name)?;
        if dataset.element.is_text() {
            let (region, shape) = dataset.locate(&key.part)?;
            check_len(&shape)?;
            let ones = vec![1; region.shape.len()];
            let strings = region.tiles(&ones).map(|at| read_string(dataset, &at).map(Value::from));
            return Ok(nest(&mut strings.collect::<Result<Vec<_>, _>>()?.into_iter(), &shape));
        }
        let array = self.read_selected(key, |dataset| {
            dataset.select(&key.part).and_then(|it| check_len(&it.shape).map(|()| it))
        })?;
        Ok(nest(&mut numbers(&array).into_iter(), array.shape()))
    }
}

fn check_len(shape: &[usize]) -> Result<(), Fault> {
    // An empty axis must not hide a vast one, as each of its indices becomes a list.
    let axes = Vec::from_iter(shape.iter().map(|&len| len.max(1)));
    if Region::whole(&axes).bytes(1) <= MAX_ELEMENTS {
        return Ok(());
    }
    Err(Fault::new(Stage::Limits, format!("{shape:?} is over {MAX_ELEMENTS} values")))
}

fn read_string(dataset: &Dataset, at: &Region) -> Result<String, Fault> {
    let check = |len: usize| match len {
        0..=MAX_STRING_BYTES => Ok(len),
        _ => Err(Fault::new(Stage::Limits, format!("a string is over {MAX_STRING_BYTES} bytes"))),
    };
    dataset.check_chunk()?;
    let mut bytes = Vec::new();
    if let Element::Bytes(fixed, _) = &dataset.element {
        bytes.resize(check(fixed.item_bytes)?, 0);
        dataset.read_by_library(fixed, at, at, &mut bytes)?;
        bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    } else {
        check(dataset.sequence_len(at)?)?;
        dataset.visit_one(at, |holder, at| ffi::read_string(holder, at).map(|it| bytes = it))?;
    }
    let not_text = |_| Fault::new(Stage::Decode, "a string is not UTF-8").of(Kind::Unsupported);
    String::from_utf8(bytes).map_err(not_text)
}

fn numbers(array: &Array) -> Vec<Value> {
    fn all<T: crate::Element>(array: &Array, value: impl Fn(T) -> Value) -> Vec<Value> {
        array.as_slice().expect("the type was matched").iter().copied().map(value).collect()
    }
    match array.dtype() {
        DType::Bool => all::<bool>(array, Value::from),
        DType::U8 => all::<u8>(array, Value::from),
        DType::I8 => all::<i8>(array, Value::from),
        DType::U16 => all::<u16>(array, Value::from),
        DType::I16 => all::<i16>(array, Value::from),
        DType::U32 => all::<u32>(array, Value::from),
        DType::I32 => all::<i32>(array, Value::from),
        DType::U64 => all::<u64>(array, Value::from),
        DType::I64 => all::<i64>(array, Value::from),
        DType::F16 => all(array, |value: half::f16| value.to_f32().into()),
        DType::BF16 => all(array, |value: half::bf16| value.to_f32().into()),
        DType::F32 => all::<f32>(array, Value::from),
        DType::F64 => all::<f64>(array, Value::from),
    }
}

fn nest(values: &mut impl Iterator<Item = Value>, shape: &[usize]) -> Value {
    match shape {
        [] => values.next().unwrap_or_default(),
        [len, inner @ ..] => (0..*len).map(|_| nest(values, inner)).collect(),
    }
}
