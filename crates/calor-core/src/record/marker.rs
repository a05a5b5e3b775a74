use std::fmt;

use super::ResourceRecord;

/// The label that travels inside a creating request, by which its result can be found again.
///
/// It reads `calor-STACK-RESOURCE`: 31 lower-case letters, digits and dashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    stack_tag: String,
    resource: String,
}

impl Marker {
    pub fn new(stack_name: &str, record: &ResourceRecord) -> Self {
        Self { stack_tag: Self::tag_of(stack_name), resource: record.short_id() }
    }

    /// How every marker of the stack with this name begins, wherever its state is kept.
    pub fn tag_of(stack_name: &str) -> String {
        // FNV-1a. Markers outlive releases, so the hash is spelled out.
        let hash = stack_name.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        format!("calor-{}", base32(hash))
    }

    pub fn stack_tag(&self) -> &str {
        &self.stack_tag
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.stack_tag, self.resource)
    }
}

/// The low 60 bits.
pub(super) fn base32(bits: u64) -> String {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    (0..12).map(|place| char::from(DIGITS[(bits >> (5 * place)) as usize & 31])).collect()
}
