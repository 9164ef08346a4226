//! A Parquet schema as trees that say how the levels of their leaves make lists, structs and nulls.

use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

use crate::dataset::scalar::{MAX_DEPTH, Scalar, Unit};
use crate::dataset::typed::Holds;

/// A top-level column.
pub(super) struct Tree {
    pub name: String,
    pub holds: Holds,
    /// The numbers of its leaves in the file.
    pub leaves: Range<usize>,
    /// Those that hold a picture's bytes, and its path.
    pub file: [Option<usize>; 2],
    /// If each row has a list of those, its levels.
    pub list: Option<Levels>,
    /// None if it is nested too deeply.
    pub root: Option<Node>,
}

pub(super) struct Node {
    /// The numbers of its leaves in the column.
    pub leaves: Range<usize>,
    pub shape: Shape,
}

pub(super) enum Shape {
    Leaf,
    Struct(Vec<(String, Node)>),
    /// It is null below this definition level.
    Optional(i16, Box<Node>),
    List(Levels, Box<Node>),
    Map(Levels, Box<[Node; 2]>),
}

/// The definition level at which a list has items, and the repetition level of all but the first.
#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    pub defined: i16,
    pub repeated: i16,
}

impl Tree {
    pub fn all(schema: &SchemaDescriptor) -> Vec<Self> {
        let fields = schema.root_schema().get_fields();
        let roots =
            Vec::from_iter((0..schema.num_columns()).map(|n| schema.get_column_root_idx(n)));
        let before = |number| roots.partition_point(|&root| root < number);
        let tree = |at: usize| Self::new(&fields[at], before(at)..before(at + 1), schema);
        (0..fields.len()).map(tree).collect()
    }

    fn new(field: &Type, leaves: Range<usize>, schema: &SchemaDescriptor) -> Self {
        let all = &schema.columns()[leaves.clone()];
        let root = Builder::default().field(field, Levels::default(), 0);
        let (list, item) = match root.as_ref().map(Node::present) {
            Some(Node { shape: Shape::List(levels, item), .. }) => {
                (Some(*levels), Some(item.present()))
            }
            other => (None, other),
        };
        let is_leaf = matches!(item, Some(Node { shape: Shape::Leaf, .. }));
        let part = |name| item?.leaf(name);
        let holding = |name, wanted| part(name).filter(|&at| scalar(&all[at]) == wanted);
        let file = [holding("bytes", Scalar::Bytes), holding("path", Scalar::Text)];
        let has = |wanted| all.iter().any(|leaf| scalar(leaf) == wanted);
        // A writer that saw only nulls, or only empty lists, does not know their type.
        let is_untyped = is_leaf && all[0].logical_type_ref() == Some(&LogicalType::Unknown);
        let holds = match file {
            [Some(_), _] if is_leaf => Holds::Bytes,
            [_, Some(_)] if is_leaf => Holds::Text,
            [Some(_), _] => Holds::Files,
            _ if !is_leaf && part("bytes").and(part("path")).is_some() => Holds::Files,
            _ if is_untyped && list.is_some() => Holds::Text,
            _ if has(Scalar::Bytes) => Holds::Other,
            _ if has(Scalar::Unread) || root.is_none() => Holds::Unread,
            _ => Holds::Values,
        };
        let list = list.filter(|_| matches!(holds, Holds::Files | Holds::Bytes | Holds::Text));
        // Some leaf must say how long each list is.
        let file = if file == [None; 2] && list.is_some() { [None, part("path")] } else { file };
        let file = file.map(|at| Some(leaves.start + at?));
        Self { name: field.name().into(), holds, leaves, file, list, root }
    }
}

impl Node {
    /// What it is where it is not null.
    fn present(&self) -> &Self {
        if let Shape::Optional(_, inner) = &self.shape { inner } else { self }
    }

    /// The number of the leaf that it is, or that is its part of this name.
    fn leaf(&self, name: &str) -> Option<usize> {
        let node = match &self.shape {
            Shape::Struct(parts) => parts.iter().find(|(own, _)| own == name)?.1.present(),
            _ => self,
        };
        matches!(node.shape, Shape::Leaf).then_some(node.leaves.start)
    }
}

/// Numbers the leaves as it meets them.
#[derive(Default)]
struct Builder(usize);

impl Builder {
    fn node(&mut self, shape: impl FnOnce(&mut Self) -> Option<Shape>) -> Option<Node> {
        let (start, shape) = (self.0, shape(self)?);
        Some(Node { leaves: start..self.0, shape })
    }

    /// A field as its parent sees it. One that is repeated is a list of itself.
    fn field(&mut self, field: &Type, outer: Levels, depth: usize) -> Option<Node> {
        match field.get_basic_info().repetition() {
            Repetition::REQUIRED => self.value(field, outer, depth),
            Repetition::OPTIONAL => self.node(|this| {
                let inner = Levels { defined: outer.defined + 1, ..outer };
                Some(Shape::Optional(inner.defined, this.value(field, inner, depth)?.into()))
            }),
            Repetition::REPEATED => self.node(|this| {
                Some(Shape::List(outer.item(), this.value(field, outer.item(), depth + 1)?.into()))
            }),
        }
    }

    /// One value of a field, with the rules for older lists in the format's LogicalTypes.md.
    fn value(&mut self, field: &Type, levels: Levels, depth: usize) -> Option<Node> {
        use ConvertedType::{LIST, MAP, MAP_KEY_VALUE};
        if depth > MAX_DEPTH {
            return None;
        } else if field.is_primitive() {
            self.0 += 1;
            return Some(Node { leaves: self.0 - 1..self.0, shape: Shape::Leaf });
        }
        let is_repeated = |it: &Type| it.get_basic_info().repetition() == Repetition::REPEATED;
        let (item, depth) = (levels.item(), depth + 1);
        self.node(|this| match (field.get_basic_info().converted_type(), field.get_fields()) {
            (meaning @ (LIST | MAP | MAP_KEY_VALUE), [list]) if is_repeated(list) => {
                let is_item =
                    list.name() == "array" || list.name() == format!("{}_tuple", field.name());
                Some(match if list.is_group() { list.get_fields() } else { &[] } {
                    [key, value] if meaning != LIST => {
                        let entry =
                            [this.field(key, item, depth)?, this.field(value, item, depth)?];
                        Shape::Map(item, entry.into())
                    }
                    [only] if !is_item && !is_repeated(only) => {
                        Shape::List(item, this.field(only, item, depth)?.into())
                    }
                    _ => Shape::List(item, this.value(list, item, depth)?.into()),
                })
            }
            (_, parts) => {
                let parts = parts
                    .iter()
                    .map(|part| Some((part.name().into(), this.field(part, levels, depth)?)));
                parts.collect::<Option<_>>().map(Shape::Struct)
            }
        })
    }
}

impl Levels {
    fn item(self) -> Self {
        Self { defined: self.defined + 1, repeated: self.repeated + 1 }
    }
}

pub(super) fn scalar(leaf: &ColumnDescriptor) -> Scalar {
    use ConvertedType as Old;
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => Unit::Millis,
        TimeUnit::MICROS => Unit::Micros,
        TimeUnit::NANOS => Unit::Nanos,
    };
    match (leaf.logical_type_ref(), leaf.converted_type(), leaf.physical_type()) {
        (Some(LogicalType::Time(time)), ..) => Scalar::Time(unit(&time.unit)),
        (Some(LogicalType::Timestamp(time)), ..) => Scalar::Timestamp(unit(&time.unit)),
        (Some(LogicalType::Float16), ..) => Scalar::Half,
        (_, Old::UTF8 | Old::ENUM | Old::JSON, _) => Scalar::Text,
        (_, Old::DECIMAL, _) => Scalar::decimal(leaf.type_scale()),
        (_, Old::DATE, _) => Scalar::Date(1),
        (_, Old::TIME_MILLIS, _) => Scalar::Time(Unit::Millis),
        (_, Old::TIME_MICROS, _) => Scalar::Time(Unit::Micros),
        (_, Old::TIMESTAMP_MILLIS, _) | (.., Physical::INT96) => Scalar::Timestamp(Unit::Millis),
        (_, Old::TIMESTAMP_MICROS, _) => Scalar::Timestamp(Unit::Micros),
        (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64, _) => Scalar::Unsigned,
        (_, Old::INTERVAL, _) => Scalar::Interval,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Scalar::Bytes,
        _ => Scalar::Plain,
    }
}
