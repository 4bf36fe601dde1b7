//! `numeric_send` without its allocations. The stored layout is fixed by `pg_upgrade`.

const KIND: u16 = 0xc000;
const SHORT: u16 = 0x8000;
const SPECIAL: u16 = 0xc000;
const NEGATIVE: u16 = 0x4000;

/// Appends the binary form of a stored numeric. NaN and the infinities are left to PostgreSQL.
#[inline]
pub(super) fn encode(stored: &[u8], out: &mut Vec<u8>) -> bool {
    let word = |bytes: &[u8]| u16::from_ne_bytes([bytes[0], bytes[1]]);
    let header = word(stored);
    let (weight, sign, scale, digits) = match header & KIND {
        SPECIAL => return false,
        SHORT => {
            let weight = header & 0x3f | if header & 0x40 == 0 { 0 } else { !0x3f };
            let sign = if header & 0x2000 == 0 { 0 } else { NEGATIVE };
            (weight, sign, (header & 0x1f80) >> 7, &stored[2..])
        }
        sign => (word(&stored[2..]), sign, header & !KIND, &stored[4..]),
    };
    for field in [(digits.len() / 2) as u16, weight, sign, scale] {
        out.extend(field.to_be_bytes());
    }
    for digit in digits.chunks_exact(2) {
        out.extend(word(digit).to_be_bytes());
    }
    true
}
