//! A type for each kind of OID, so that a role's cannot be passed for a table's, and the OIDs of built-in objects, which are
//! the same in every PostgreSQL.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::row::{FromField, Row};
use crate::error::Result;
use crate::sql::{Fragment, Sql};

macro_rules! oid_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// PostgreSQL's `InvalidOid`.
            pub const NONE: Self = Self(0);
        }

        impl From<$name> for i64 {
            fn from(oid: $name) -> Self {
                oid.0.into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl Fragment for $name {
            fn add_to(&self, sql: &mut Sql) {
                self.0.add_to(sql);
            }
        }

        impl FromField<'_> for $name {
            const CAST: &'static str = "::int8";

            fn from_field(row: &Row, column: usize) -> Result<Option<Self>> {
                Ok(u32::from_field(row, column)?.map(Self))
            }
        }
    )*};
}

oid_types! {
    /// The OID of a table, or of another relation such as a sequence.
    TableOid,
    RoleOid,
    TypeOid,
    CollationOid,
}

pub const BOOL: TypeOid = TypeOid(16);
pub const BYTEA: TypeOid = TypeOid(17);
pub const INT8: TypeOid = TypeOid(20);
pub const INT2: TypeOid = TypeOid(21);
pub const INT4: TypeOid = TypeOid(23);
pub const TEXT: TypeOid = TypeOid(25);
pub const OID: TypeOid = TypeOid(26);
pub const TID: TypeOid = TypeOid(27);
pub const XML: TypeOid = TypeOid(142);
pub const FLOAT4: TypeOid = TypeOid(700);
pub const FLOAT8: TypeOid = TypeOid(701);
pub const UNKNOWN: TypeOid = TypeOid(705);
pub const MONEY: TypeOid = TypeOid(790);
pub const INT4_ARRAY: TypeOid = TypeOid(1007);
pub const TEXT_ARRAY: TypeOid = TypeOid(1009);
pub const INT8_ARRAY: TypeOid = TypeOid(1016);
pub const VARCHAR: TypeOid = TypeOid(1043);
pub const DATE: TypeOid = TypeOid(1082);
pub const TIME: TypeOid = TypeOid(1083);
pub const TIMESTAMP: TypeOid = TypeOid(1114);
pub const TIMESTAMPTZ: TypeOid = TypeOid(1184);
pub const INTERVAL: TypeOid = TypeOid(1186);
pub const TIMETZ: TypeOid = TypeOid(1266);
pub const NUMERIC: TypeOid = TypeOid(1700);
pub const RECORD: TypeOid = TypeOid(2249);
pub const UUID: TypeOid = TypeOid(2950);
pub const JSONB: TypeOid = TypeOid(3802);

pub const DEFAULT_COLLATION: CollationOid = CollationOid(100);
pub const C_COLLATION: CollationOid = CollationOid(950);
pub const POSIX_COLLATION: CollationOid = CollationOid(951);

/// Objects from this OID on were made after `initdb`, so another server has them under other OIDs or not at all.
pub const FIRST_OF_USERS: u32 = 16384;
