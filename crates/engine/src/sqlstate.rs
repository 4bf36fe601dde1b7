//! The SQLSTATEs that syncunit raises or looks for, under PostgreSQL's names.

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Code {
    SuccessfulCompletion = pack_state("00000"),
    Warning = pack_state("01000"),
    SqlclientUnableToEstablishSqlconnection = pack_state("08001"),
    ConnectionFailure = pack_state("08006"),
    ProtocolViolation = pack_state("08P01"),
    FeatureNotSupported = pack_state("0A000"),
    DataException = pack_state("22000"),
    NullValueNotAllowed = pack_state("22004"),
    SequenceGeneratorLimitExceeded = pack_state("2200H"),
    DivisionByZero = pack_state("22012"),
    CharacterNotInRepertoire = pack_state("22021"),
    InvalidParameterValue = pack_state("22023"),
    InvalidTextRepresentation = pack_state("22P02"),
    InvalidBinaryRepresentation = pack_state("22P03"),
    UntranslatableCharacter = pack_state("22P05"),
    IntegrityConstraintViolation = pack_state("23000"),
    UniqueViolation = pack_state("23505"),
    CheckViolation = pack_state("23514"),
    ActiveSqlTransaction = pack_state("25001"),
    TriggeredDataChangeViolation = pack_state("27000"),
    DependentObjectsStillExist = pack_state("2BP01"),
    ProhibitedSqlStatementAttempted = pack_state("2F003"),
    InvalidSchemaName = pack_state("3F000"),
    SerializationFailure = pack_state("40001"),
    InsufficientPrivilege = pack_state("42501"),
    SyntaxError = pack_state("42601"),
    UndefinedColumn = pack_state("42703"),
    UndefinedObject = pack_state("42704"),
    DuplicateObject = pack_state("42710"),
    DatatypeMismatch = pack_state("42804"),
    WrongObjectType = pack_state("42809"),
    InvalidForeignKey = pack_state("42830"),
    UndefinedFunction = pack_state("42883"),
    UndefinedTable = pack_state("42P01"),
    InvalidTableDefinition = pack_state("42P16"),
    InvalidObjectDefinition = pack_state("42P17"),
    InvalidRecursion = pack_state("42P19"),
    DiskFull = pack_state("53100"),
    OutOfMemory = pack_state("53200"),
    ProgramLimitExceeded = pack_state("54000"),
    ObjectNotInPrerequisiteState = pack_state("55000"),
    ObjectInUse = pack_state("55006"),
    LockNotAvailable = pack_state("55P03"),
    QueryCanceled = pack_state("57014"),
    IoError = pack_state("58030"),
    UndefinedFile = pack_state("58P01"),
    InternalError = pack_state("XX000"),
    DataCorrupted = pack_state("XX001"),
    IndexCorrupted = pack_state("XX002"),
}

/// The five characters of a packed SQLSTATE.
pub fn unpack_state(packed: i32) -> String {
    (0..5).map(|place| char::from(((packed >> (6 * place)) & 0x3f) as u8 + b'0')).collect()
}

/// Packs a SQLSTATE, or its first characters, into the number that PostgreSQL uses for it.
pub const fn pack_state(state: &str) -> i32 {
    let (mut packed, mut i) = (0, 0);
    while i < state.len() && i < 5 {
        packed |= ((state.as_bytes()[i].wrapping_sub(b'0') & 0x3f) as i32) << (6 * i);
        i += 1;
    }
    packed
}
