//! The OIDs of built-in objects, which are the same in every PostgreSQL.

pub const BOOL: u32 = 16;
pub const BYTEA: u32 = 17;
pub const INT8: u32 = 20;
pub const INT2: u32 = 21;
pub const INT4: u32 = 23;
pub const TEXT: u32 = 25;
pub const OID: u32 = 26;
pub const TID: u32 = 27;
pub const INT4_ARRAY: u32 = 1007;
pub const TEXT_ARRAY: u32 = 1009;
pub const INT8_ARRAY: u32 = 1016;
pub const VARCHAR: u32 = 1043;
pub const NUMERIC: u32 = 1700;
pub const JSONB: u32 = 3802;

pub const DEFAULT_COLLATION: u32 = 100;
pub const C_COLLATION: u32 = 950;

/// Objects from this OID on were made after `initdb`, so another server has them under other OIDs or not at all.
pub const FIRST_OF_USERS: u32 = 16384;
