//! `Array`'s views, and padding.

use patchfeed::hdf5::ndarray::array;
use patchfeed::hdf5::{f16, pad, pad_to};
use patchfeed::{Array, DType};

use crate::files::assert_says;

#[test]
fn an_array_is_viewed_only_as_its_own_type() {
    let mut array = Array::from_bytes(DType::F16, [2], &[0, 0x3c, 0, 0xc0]).unwrap();
    assert_eq!(array.as_slice::<f16>().unwrap(), [1.0, -2.0].map(f16::from_f32));
    assert_says(array.as_slice::<u16>().unwrap_err(), "holds float16, not uint16");
    array.as_mut_slice::<f16>().unwrap()[0] = f16::ZERO;
    assert_eq!(array.bytes(), [0, 0, 0, 0xc0]);
}

#[test]
fn ndarray_views_go_both_ways_whatever_their_strides() {
    let values = array![[1, 2, 3], [4, 5, 6]];
    let array = Array::from_view(values.t());
    assert_eq!(array.as_slice::<i32>().unwrap(), [1, 4, 2, 5, 3, 6]);
    assert_eq!(array.view::<i32>().unwrap(), values.t().into_dyn());
    assert_eq!(array.clone().reshape([6]).unwrap().shape(), [6]);
    assert!(array.reshape([7]).is_err());
}

#[test]
fn serde_keeps_an_array_and_refuses_bytes_that_are_not_one() {
    let array = Array::from_slice([1, 2], &[258_u16, 3]).unwrap();
    let json = r#"{"dtype":"u16","shape":[1,2],"bytes":[2,1,3,0]}"#;
    assert_eq!(serde_json::to_string(&array).unwrap(), json);
    assert_eq!(serde_json::from_str::<Array>(json).unwrap(), array);
    assert!(serde_json::from_str::<Array>(&json.replace("[1,2]", "[9,2]")).is_err());
    assert!(Array::from_bytes(DType::Bool, [1], &[2]).is_err());
    assert!(Array::from_bytes(DType::U8, [usize::MAX, 2], &[]).is_err());
}

#[test]
fn padding_works_along_an_inner_axis_and_with_an_empty_array() {
    let arrays = [
        Array::from_slice([2, 1, 2], &[1_u8, 2, 3, 4]).unwrap(),
        Array::from_slice::<u8>([2, 0, 2], &[]).unwrap(),
        Array::from_slice([2, 2, 2], &[9_u8; 8]).unwrap(),
    ];
    let batch = pad(&arrays, 1).unwrap();
    assert_eq!(batch.values.shape(), [3, 2, 2, 2]);
    assert_eq!(batch.values.bytes(), [[1, 2, 0, 0, 3, 4, 0, 0], [0; 8], [9; 8]].concat());
    assert_eq!((batch.mask.shape(), batch.mask.bytes()), (&[3, 2][..], &[1, 0, 0, 0, 1, 1][..]));
    assert_eq!(batch.lengths, [1, 0, 2]);
    assert_eq!(pad_to(&arrays, 1, 5).unwrap().values.shape(), [3, 2, 5, 2]);
}

#[test]
fn padding_names_the_item_that_does_not_fit() {
    let wide = Array::from_slice([1, 2], &[0_u8; 2]).unwrap();
    let tall = Array::from_slice([2, 1], &[0_u8; 2]).unwrap();
    let signed = Array::from_slice([1, 2], &[0_i8; 2]).unwrap();
    assert_says(pad(&[&wide, &tall], 0).unwrap_err(), "item 1 is Array(uint8 [2, 1])");
    assert_says(pad(&[&wide, &signed], 0).unwrap_err(), "item 1 is Array(int8 [1, 2])");
    assert_says(pad(&[&wide], 2).unwrap_err(), "no such axis");
    assert_says(pad_to(&[&wide], 1, 1).unwrap_err(), "longer than 1");
    assert_says(pad_to(&[&wide], 1, usize::MAX).unwrap_err(), "too large");
    assert_says(pad(&[] as &[Array], 0).unwrap_err(), "no array");
}
