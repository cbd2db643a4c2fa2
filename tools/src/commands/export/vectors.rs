//! A field's dense vectors or series as a column of lists.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, PrimitiveBuilder};
use arrow_array::types::{Float16Type, Float32Type, Float64Type, Int8Type, UInt8Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType};
use pivotry::{Document, Element, Object};

pub struct Vectors<'a> {
    pub field: &'a str,
    /// Absent for series, which are doubles.
    pub element: Option<Element>,
    /// Whether any document has several, so that each row is a list of lists.
    pub are_nested: bool,
}

impl Vectors<'_> {
    pub fn column(&self, documents: &[Document]) -> ArrayRef {
        macro_rules! lists_of {
            ($variant:ident, $arrow:ty) => {
                self.lists::<$arrow>(documents, |one| if let Object::$variant(values) = one { values } else { &[] })
            };
        }
        match self.element {
            None => lists_of!(F64, Float64Type),
            Some(Element::F16) => lists_of!(F16, Float16Type),
            Some(Element::U8) => lists_of!(U8, UInt8Type),
            Some(Element::I8) => lists_of!(I8, Int8Type),
            _ => lists_of!(F32, Float32Type),
        }
    }

    /// Not of a fixed size, which some readers of Parquet refuse if a row is null.
    fn lists<T: ArrowPrimitiveType>(
        &self,
        documents: &[Document],
        values: for<'o> fn(&'o Object<'_>) -> &'o [T::Native],
    ) -> ArrayRef {
        let mut rows = ListBuilder::new(ListBuilder::new(PrimitiveBuilder::<T>::new()));
        for document in documents {
            let mut has_any = false;
            for object in document.objects(self.field) {
                rows.values().values().append_slice(values(object));
                rows.values().append(true);
                has_any = true;
            }
            if self.are_nested {
                rows.append(has_any);
            } else if !has_any {
                rows.values().append(false);
            }
        }
        if self.are_nested { Arc::new(rows.finish()) } else { Arc::new(rows.values().finish()) }
    }
}
