//! The custom constraints that need no cloud.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use fancy_regex::Regex;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

use crate::{Value, python};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    IpAddress,
    Cidr,
    IpOrCidr,
    MacAddress,
    DnsName,
    RelativeDnsName,
    DnsDomain,
    Iso8601,
    Expiration,
    Cron,
    Timezone,
    Json,
    /// Zaqar makes a queue when it is first used, so only the name's length is checked.
    Queue,
    /// Heat's own test constraint, a number of seconds.
    Test,
}

const LONGEST_DOMAIN: usize = 255;

impl Format {
    pub const ALL: &[Format] = &[
        Self::IpAddress,
        Self::Cidr,
        Self::IpOrCidr,
        Self::MacAddress,
        Self::DnsName,
        Self::RelativeDnsName,
        Self::DnsDomain,
        Self::Iso8601,
        Self::Expiration,
        Self::Cron,
        Self::Timezone,
        Self::Json,
        Self::Queue,
        Self::Test,
    ];

    /// As `custom_constraint` spells it.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn accepts(self, value: &Value) -> bool {
        let Some(text) = value.as_str() else {
            return match self {
                Self::Test => value.as_f64().is_some_and(|seconds| seconds >= 0.0),
                _ => !python::truthy(value) && self.accepts(&"".into()),
            };
        };
        match self {
            Self::IpAddress => text.parse::<IpAddr>().is_ok(),
            Self::Cidr => is_cidr(text),
            Self::IpOrCidr => Self::IpAddress.accepts(value) || is_cidr(text),
            Self::MacAddress => is_mac_address(text),
            Self::Iso8601 => moment(text).is_some(),
            Self::Queue => (1..=64).contains(&text.chars().count()),
            Self::Test => false,
            _ if text.is_empty() => true,
            Self::DnsName => is_dns_name(text),
            Self::RelativeDnsName => {
                !text.ends_with('.') && text.len() <= LONGEST_DOMAIN - 3 && is_dns_name(text)
            }
            Self::DnsDomain => text.ends_with('.') && is_dns_name(text),
            Self::Expiration => moment(text.trim()).is_some_and(|moment| moment > Timestamp::now()),
            Self::Cron => is_cron(text),
            Self::Timezone => is_timezone(text),
            Self::Json => python::loads(text).is_ok(),
        }
    }

    pub(super) fn phrase(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::IpAddress => ("ip_addr", "an IP address such as `192.0.2.1`"),
            Self::Cidr => ("net_cidr", "a network such as `192.0.2.0/24`"),
            Self::IpOrCidr => ("ip_or_cidr", "an IP address or a network such as `192.0.2.0/24`"),
            Self::MacAddress => ("mac_addr", "a MAC address such as `fa:16:3e:00:00:01`"),
            Self::DnsName => ("dns_name", "a DNS name of lower-case letters, digits and hyphens"),
            Self::RelativeDnsName => ("rel_dns_name", "a lower-case DNS name with no final dot"),
            Self::DnsDomain => ("dns_domain", "a lower-case DNS name that ends with a dot"),
            Self::Iso8601 => ("iso_8601", "a time such as `2030-01-31T12:00:00Z`"),
            Self::Expiration => {
                ("expiration", "a time in the future, such as `2050-01-31T12:00:00Z`")
            }
            Self::Cron => ("cron_expression", "a cron expression such as `*/5 * * * *`"),
            Self::Timezone => ("timezone", "a time zone such as `Europe/Paris`"),
            Self::Json => ("json_string", "valid JSON"),
            Self::Queue => ("zaqar.queue", "a queue's name of 1 to 64 characters"),
            Self::Test => ("test_constr", "a number of seconds"),
        }
    }
}

/// Host bits may be set.
fn is_cidr(text: &str) -> bool {
    let Some((address, prefix)) = text.split_once('/') else { return false };
    match (address.parse(), prefix.parse::<u8>()) {
        (Ok(IpAddr::V4(_)), Ok(bits)) => bits <= 32 && bits.to_string() == prefix,
        (Ok(IpAddr::V6(_)), Ok(bits)) => bits <= 128,
        _ => false,
    }
}

fn is_mac_address(text: &str) -> bool {
    let grouped = |separators: &str, groups: usize, digits: RangeInclusive<usize>| {
        let is_group = |group: &str| {
            digits.contains(&group.len()) && group.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        separators.chars().any(|separator| {
            text.split(separator).count() == groups && text.split(separator).all(is_group)
        })
    };
    grouped(":-", 6, 1..=2)
        || grouped(":-.", 3, 1..=4)
        || grouped(":-", 2, 5..=6)
        || grouped(":", 1, 11..=12)
}

fn is_dns_name(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let has_numeric_top = text.ends_with('.')
        && name
            .rsplit_once('.')
            .is_some_and(|(_, top)| top.bytes().all(|digit| digit.is_ascii_digit()));
    name.len() <= LONGEST_DOMAIN && name.split('.').all(is_label) && !has_numeric_top
}

/// Reads ISO 8601 as loosely as OpenStack does: any tail may be missing, and the zone is then UTC.
fn moment(text: &str) -> Option<Timestamp> {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let time = r"[ T](\d\d)(?::?(\d\d))?(?::?(\d\d?)(?:[.,]\d+)?)?(?:Z|([-+]\d\d):?(\d\d)?)?";
        Regex::new(&format!(r"^(\d{{4}})(?:(-\d\d?|\d\d(?!$))(?:(-\d\d?|\d\d)(?:{time})?)?)?$"))
            .ok()
    });
    let found = SHAPE.as_ref()?.captures(text).ok()??;
    let part = |index| found.get(index).map(|part| part.as_str());
    let number = |index, absent: i8| {
        part(index).map_or(Some(absent), |part| part.trim_start_matches('-').parse().ok())
    };
    let year = part(1)?.parse().ok().filter(|year| *year > 0)?;
    let local = DateTime::new(
        year,
        number(2, 1)?,
        number(3, 1)?,
        number(4, 0)?,
        number(5, 0)?,
        number(6, 0)?,
        0,
    )
    .ok()?;
    let sign = if part(7).is_some_and(|hours| hours.starts_with('-')) { -1 } else { 1 };
    let minutes = i32::from(number(7, 0)?) * 60 + i32::from(number(8, 0)?);
    let offset = Offset::from_seconds(sign * minutes * 60).ok().filter(|_| minutes < 24 * 60)?;
    // The last hours of the year 9999 are past what a timestamp holds.
    Some(offset.to_timestamp(local).unwrap_or(Timestamp::MAX))
}

fn is_timezone(text: &str) -> bool {
    // The database ignores case, and Heat does not.
    TimeZone::get(text).is_ok_and(|zone| zone.iana_name() == Some(text))
}

/// Five fields, then optionally seconds and years.
fn is_cron(text: &str) -> bool {
    const SHORTHANDS: [&str; 7] =
        ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
    const FIELDS: [(RangeInclusive<u32>, &str); 7] = [
        (0..=59, ""),
        (0..=23, ""),
        (1..=31, "l ?"),
        (1..=12, "jan feb mar apr may jun jul aug sep oct nov dec"),
        (0..=7, "sun mon tue wed thu fri sat ? l0 l1 l2 l3 l4 l5 l6 l7"),
        (0..=59, ""),
        (1970..=2099, ""),
    ];
    let text = text.to_lowercase();
    let fields: Vec<_> = text.split_whitespace().collect();
    let is_field = |(field, (range, words)): (&&str, (RangeInclusive<u32>, &str))| {
        let is_point = |point: &str| {
            point.parse().is_ok_and(|number| range.contains(&number))
                || words.split_whitespace().any(|word| word == point)
        };
        field.split(',').all(|term| {
            let (term, week) =
                term.split_once('#').filter(|_| words.starts_with("sun")).unwrap_or((term, "1"));
            let (span, step) = term.split_once('/').unwrap_or((term, "1"));
            matches!(week.parse(), Ok(1..=5_u8))
                && matches!(step.parse(), Ok(1_u32..))
                && (span == "*" || span.splitn(2, '-').all(is_point))
        })
    };
    SHORTHANDS.contains(&text.as_str())
        || ((5..=7).contains(&fields.len()) && fields.iter().zip(FIELDS).all(is_field))
}
