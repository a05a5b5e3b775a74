//! Datetimes and timespans. Their operators and properties are in `runtime::time`.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::call::against_signature;
use super::{Call, Definition, FUNCTION, METHOD, date_text};
use crate::error::Result;
use crate::runtime::time::{DAY, DateTime, HOUR, MINUTE, SECOND, Timespan};
use crate::runtime::{Object, number};

pub(super) const DEFINITIONS: &[Definition] = &[
    (
        FUNCTION,
        "datetime(year: int, month: int, day: int, [hour: int], [minute: int], [second: int], [microsecond: int], \
         [offset: timespan])",
        |c| {
            DateTime::from_fields(std::array::from_fn(|index| c.int(index)), offset(c, 7))
                .map(Object::DateTime)
        },
    ),
    (FUNCTION, "datetime(timestamp: number, [offset: timespan])", |c| {
        let seconds = number::float(&c.value(0))?;
        let whole = Timespan::rounded(seconds.trunc())?.microseconds() * SECOND;
        let fraction = Timespan::rounded(seconds.fract() * SECOND as f64)?.microseconds();
        DateTime::from_instant(whole + fraction, offset(c, 1)).map(Object::DateTime)
    }),
    (FUNCTION, "datetime(string: string, [format: string?])", |c| {
        c.machine.spend(32)?;
        match c.optional_text(1)?.filter(|format| !format.is_empty()) {
            Some(format) => date_text::parse_as(c.text(0)?, format).map(Object::DateTime),
            None => date_text::parse(c.machine, c.text(0)?).map(Object::DateTime),
        }
    }),
    (
        FUNCTION,
        "timespan([days: int], [hours: int], [minutes: int], [seconds: integer], [milliseconds: integer], \
         [microseconds: integer])",
        |c| {
            let units = [DAY, HOUR, MINUTE, SECOND, 1000, 1].into_iter().enumerate();
            let total: num_bigint::BigInt = units
                .filter_map(|(index, unit)| Some(number::integer(c.optional(index)?)? * unit))
                .sum();
            Timespan::new(i128::try_from(total).unwrap_or(i128::MAX)).map(Object::Timespan)
        },
    ),
    (FUNCTION, "now([offset: timespan])", |c| {
        DateTime::from_instant(Timestamp::now().as_microsecond().into(), offset(c, 0))
            .map(Object::DateTime)
    }),
    (FUNCTION, "localtz()", |_| {
        let seconds = TimeZone::system().to_offset(Timestamp::now()).seconds();
        Timespan::new(i128::from(seconds) * SECOND).map(Object::Timespan)
    }),
    (FUNCTION, "utctz()", |_| Ok(Object::Timespan(Timespan::default()))),
    (
        METHOD,
        "replace(dt: datetime, [year: int?], [month: int?], [day: int?], [hour: int?], [minute: int?], \
         [second: int?], [microsecond: int?], [offset: timespan?])",
        |c| {
            let old = receiver(c)?;
            let fields = std::array::from_fn(|index| c.int_or(index + 1, old.fields()[index]));
            let offset = if c.value(8).is_null() { old.offset() } else { offset(c, 8) };
            DateTime::from_fields(fields, offset).map(Object::DateTime)
        },
    ),
    (METHOD, "format(dt: datetime, format: string)", |c| {
        Ok(Object::String(date_text::format(c.machine, receiver(c)?, c.text(1)?)?.into()))
    }),
    (FUNCTION, "isDatetime(value)", |c| c.is(|value| matches!(value, Object::DateTime(_)))),
    (FUNCTION, "isTimespan(value)", |c| c.is(|value| matches!(value, Object::Timespan(_)))),
];

fn offset(c: &Call<'_>, index: usize) -> Timespan {
    if let Object::Timespan(offset) = c.value(index) { offset } else { Timespan::default() }
}

fn receiver(c: &Call<'_>) -> Result<DateTime> {
    if let Object::DateTime(time) = c.value(0) { Ok(time) } else { Err(against_signature()) }
}
