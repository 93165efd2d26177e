//! serde and `Debug` for the generated cursor structs.
//!
//! serde's derive writes a visitor for each struct, and a model has a struct for each ordering.
//! These functions serve them all, which keeps the derive cheap to compile.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeStruct, Serializer};

type FieldNames = &'static [&'static str];

pub fn debug_cursor(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    fields: &[(&str, &dyn fmt::Debug)],
) -> fmt::Result {
    fields.iter().fold(&mut f.debug_struct(name), |out, (name, value)| out.field(name, value)).finish()
}

/// References to a cursor's fields, as nested pairs.
pub trait BorrowedList {
    fn write<S: SerializeStruct>(self, out: &mut S, names: FieldNames) -> Result<(), S::Error>;
}

impl BorrowedList for () {
    fn write<S: SerializeStruct>(self, _: &mut S, _: FieldNames) -> Result<(), S::Error> {
        Ok(())
    }
}

impl<T: Serialize, Rest: BorrowedList> BorrowedList for (&T, Rest) {
    fn write<S: SerializeStruct>(self, out: &mut S, names: FieldNames) -> Result<(), S::Error> {
        out.serialize_field(names[0], self.0)?;
        self.1.write(out, &names[1..])
    }
}

pub fn serialize_cursor<S: Serializer>(
    serializer: S,
    name: &'static str,
    fields: FieldNames,
    values: impl BorrowedList,
) -> Result<S::Ok, S::Error> {
    let mut out = serializer.serialize_struct(name, fields.len())?;
    values.write(&mut out, fields)?;
    out.end()
}

/// The values of a cursor's fields, as nested pairs.
pub trait ValueList<'de>: Sized {
    /// The same list with each value optional.
    type Partial: Default;

    fn from_seq<A: SeqAccess<'de>>(seq: &mut A, names: FieldNames) -> Result<Self, A::Error>;
    fn fill<A: MapAccess<'de>>(
        partial: &mut Self::Partial,
        name: &str,
        map: &mut A,
        names: FieldNames,
    ) -> Result<(), A::Error>;
    fn finish<E: Error>(partial: Self::Partial, names: FieldNames) -> Result<Self, E>;
}

impl<'de> ValueList<'de> for () {
    type Partial = ();

    fn from_seq<A: SeqAccess<'de>>(_: &mut A, _: FieldNames) -> Result<Self, A::Error> {
        Ok(())
    }

    fn fill<A: MapAccess<'de>>((): &mut (), _: &str, map: &mut A, _: FieldNames) -> Result<(), A::Error> {
        map.next_value().map(|IgnoredAny| ())
    }

    fn finish<E: Error>((): (), _: FieldNames) -> Result<Self, E> {
        Ok(())
    }
}

impl<'de, T: Deserialize<'de>, Rest: ValueList<'de>> ValueList<'de> for (T, Rest) {
    type Partial = (Option<T>, Rest::Partial);

    fn from_seq<A: SeqAccess<'de>>(seq: &mut A, names: FieldNames) -> Result<Self, A::Error> {
        let value = seq.next_element()?.ok_or_else(|| Error::missing_field(names[0]))?;
        Ok((value, Rest::from_seq(seq, &names[1..])?))
    }

    fn fill<A: MapAccess<'de>>(
        partial: &mut Self::Partial,
        name: &str,
        map: &mut A,
        names: FieldNames,
    ) -> Result<(), A::Error> {
        if name != names[0] {
            return Rest::fill(&mut partial.1, name, map, &names[1..]);
        }
        match partial.0.replace(map.next_value()?) {
            None => Ok(()),
            Some(_) => Err(Error::duplicate_field(names[0])),
        }
    }

    /// A nullable key is required too: read as NULL, a missing one would be another position.
    fn finish<E: Error>((value, rest): Self::Partial, names: FieldNames) -> Result<Self, E> {
        Ok((value.ok_or_else(|| E::missing_field(names[0]))?, Rest::finish(rest, &names[1..])?))
    }
}

pub fn deserialize_cursor<'de, L: ValueList<'de>, D: Deserializer<'de>>(
    deserializer: D,
    name: &'static str,
    fields: FieldNames,
) -> Result<L, D::Error> {
    deserializer.deserialize_struct(name, fields, CursorVisitor(fields, PhantomData))
}

struct CursorVisitor<L>(FieldNames, PhantomData<L>);

impl<'de, L: ValueList<'de>> Visitor<'de> for CursorVisitor<L> {
    type Value = L;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a cursor with the fields {}", self.0.join(", "))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<L, A::Error> {
        L::from_seq(&mut seq, self.0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<L, A::Error> {
        let mut partial = L::Partial::default();
        while let Some(name) = map.next_key::<String>()? {
            L::fill(&mut partial, &name, &mut map, self.0)?;
        }
        L::finish(partial, self.0)
    }
}
