//! Every limit that this crate puts on its input.

/// Bytes in one name.
pub const MAX_NAME_BYTES: usize = 255;
/// Levels in a namespace.
pub const MAX_NAMESPACE_LEVELS: usize = 32;
/// Bytes in the part of a default location that stands for one name.
pub const MAX_PATH_SEGMENT_BYTES: usize = 40;
/// Bytes in a location.
pub const MAX_LOCATION_BYTES: usize = 1024;
/// Bytes in the name of a property, branch or tag, or the id of an encryption key. They become storage keys.
pub const MAX_KEY_BYTES: usize = 1024;
/// Structs, lists and maps inside one another in a schema, the schema itself included. A struct costs three levels of
/// JSON, and a reply must stay readable by parsers that stop at 128.
pub const MAX_TYPE_DEPTH: usize = 32;
/// Arrays and objects inside one another in an update, a snapshot, a function or an unknown field.
pub const MAX_JSON_DEPTH: usize = 100;
/// Characters in a number, and bytes in the name of a member, in an update. Java's JSON parser takes 1,000 and 50,000.
pub const MAX_NUMBER_BYTES: usize = 500;
pub const MAX_MEMBER_NAME_BYTES: usize = 32 << 10;
/// Updates in one commit that add, choose or remove schemas, specs or sort orders, or any to a view. Each is
/// compared with all earlier ones. The rest are bounded by the request's size alone.
pub const MAX_LAYOUT_UPDATES: usize = 1000;
/// How far a log may step back in time before Iceberg's readers refuse the metadata.
pub const MAX_CLOCK_SKEW_MS: i64 = 60_000;
