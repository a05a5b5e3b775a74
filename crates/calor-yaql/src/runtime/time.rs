//! Datetimes and timespans, with Python's ranges and a precision of one microsecond.

use std::fmt;

use jiff::{SignedDuration, civil};

use super::{Object, number};
use crate::error::{EvalError, Result};
use crate::syntax::Operator;

pub(crate) const SECOND: i128 = 1_000_000;
pub(crate) const MINUTE: i128 = 60 * SECOND;
pub(crate) const HOUR: i128 = 60 * MINUTE;
pub(crate) const DAY: i128 = 24 * HOUR;
const EPOCH: civil::DateTime = civil::DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Whole days, then the microseconds of a further part of a day.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Timespan(i32, i64);

impl Timespan {
    pub(crate) fn new(microseconds: i128) -> Result<Self> {
        let days = i32::try_from(microseconds.div_euclid(DAY))
            .ok()
            .filter(|days| days.unsigned_abs() < 1_000_000_000);
        let days =
            days.ok_or_else(|| EvalError::value("a timespan must be shorter than a billion days"))?;
        Ok(Self(days, microseconds.rem_euclid(DAY) as i64))
    }

    pub(crate) fn rounded(microseconds: f64) -> Result<Self> {
        Self::new(if microseconds.is_nan() {
            i128::MAX
        } else {
            microseconds.round_ties_even() as i128
        })
    }

    pub(crate) fn microseconds(self) -> i128 {
        i128::from(self.0) * DAY + i128::from(self.1)
    }
}

impl fmt::Display for Timespan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (days, rest) = (self.0, i128::from(self.1));
        if days != 0 {
            write!(f, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
        }
        write!(
            f,
            "{}:{:02}:{:02}{}",
            rest / HOUR,
            rest / MINUTE % 60,
            rest / SECOND % 60,
            fraction(rest % SECOND)
        )
    }
}

/// A time on a wall clock, and how far that clock is ahead of UTC.
#[derive(Clone, Copy)]
pub(crate) struct DateTime {
    wall: civil::DateTime,
    offset: i64,
}

impl DateTime {
    pub(crate) fn new(wall: civil::DateTime, offset: Timespan) -> Result<Self> {
        if wall.year() < 1 {
            return Err(out_of_range());
        }
        if offset.microseconds().abs() >= DAY {
            return Err(EvalError::value("an offset from UTC must be less than a day"));
        }
        Ok(Self { wall, offset: offset.microseconds() as i64 })
    }

    /// From year, month, day, hour, minute, second and microsecond.
    pub(crate) fn from_fields(fields: [i64; 7], offset: Timespan) -> Result<Self> {
        let [year, month, day, hour, minute, second, microsecond] = fields;
        let small = |field: i64| i8::try_from(field).unwrap_or(-1);
        let year = i16::try_from(year).unwrap_or(0);
        let nanosecond = i32::try_from(microsecond.saturating_mul(1000)).unwrap_or(-1);
        let wall = civil::DateTime::new(
            year,
            small(month),
            small(day),
            small(hour),
            small(minute),
            small(second),
            nanosecond,
        );
        let invalid = |error: jiff::Error| {
            EvalError::value("there is no such date or time").with_detail(error.to_string())
        };
        Self::new(wall.map_err(invalid)?, offset)
    }

    /// From microseconds since 1970 in UTC.
    pub(crate) fn from_instant(instant: i128, offset: Timespan) -> Result<Self> {
        let elapsed = i64::try_from(instant + offset.microseconds()).map_err(|_| out_of_range())?;
        Self::new(
            EPOCH.checked_add(SignedDuration::from_micros(elapsed)).map_err(|_| out_of_range())?,
            offset,
        )
    }

    pub(crate) fn instant(self) -> i128 {
        self.wall.duration_since(EPOCH).as_micros() - i128::from(self.offset)
    }

    pub(crate) fn wall(self) -> civil::DateTime {
        self.wall
    }

    pub(crate) fn offset(self) -> Timespan {
        Timespan(-i32::from(self.offset < 0), self.offset.rem_euclid(DAY as i64))
    }

    pub(crate) fn fields(self) -> [i64; 7] {
        let wall = self.wall;
        let [month, day, hour, minute, second] =
            [wall.month(), wall.day(), wall.hour(), wall.minute(), wall.second()].map(i64::from);
        [
            wall.year().into(),
            month,
            day,
            hour,
            minute,
            second,
            i64::from(wall.subsec_nanosecond() / 1000),
        ]
    }

    /// How OpenStack's services put a datetime in JSON.
    pub(crate) fn without_zone(self) -> String {
        format!("{:.6}", self.wall)
    }

    /// The offset as `+0530`, with `separator` between its fields.
    pub(crate) fn zone(self, separator: &str) -> String {
        let (sign, size) = (if self.offset < 0 { '-' } else { '+' }, i128::from(self.offset.abs()));
        let seconds = match size % MINUTE {
            0 => String::new(),
            rest => format!("{separator}{:02}{}", rest / SECOND, fraction(rest % SECOND)),
        };
        format!("{sign}{:02}{separator}{:02}{seconds}", size / HOUR, size / MINUTE % 60)
    }

    fn shifted(self, microseconds: i128) -> Result<Object> {
        Self::from_instant(self.instant() + microseconds, self.offset()).map(Object::DateTime)
    }

    fn time_of_day(self) -> i128 {
        (self.instant() + i128::from(self.offset)).rem_euclid(DAY)
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = fraction(self.time_of_day() % SECOND);
        write!(f, "{} {:.0}{fraction}{}", self.wall.date(), self.wall.time(), self.zone(":"))
    }
}

fn fraction(microseconds: i128) -> String {
    if microseconds == 0 { String::new() } else { format!(".{microseconds:06}") }
}

fn out_of_range() -> EvalError {
    EvalError::value("a datetime must fall in the years 1 to 9999")
}

/// Returns `None` if the operator does not apply to these operands.
pub(super) fn arithmetic(
    operator: Operator,
    left: &Object,
    right: &Object,
) -> Result<Option<Object>> {
    use Object::{DateTime as At, Timespan as Span};
    let span = match (operator, left, right) {
        (Operator::Plus, At(time), Span(span)) | (Operator::Plus, Span(span), At(time)) => {
            return time.shifted(span.microseconds()).map(Some);
        }
        (Operator::Minus, At(time), Span(span)) => {
            return time.shifted(-span.microseconds()).map(Some);
        }
        (Operator::Minus, At(left), At(right)) => Timespan::new(left.instant() - right.instant()),
        (Operator::Plus, Span(left), Span(right)) => {
            Timespan::new(left.microseconds() + right.microseconds())
        }
        (Operator::Minus, Span(left), Span(right)) => {
            Timespan::new(left.microseconds() - right.microseconds())
        }
        (Operator::Multiply, Span(span), factor) | (Operator::Multiply, factor, Span(span))
            if factor.is_number() =>
        {
            match factor {
                Object::Int(factor) => {
                    Timespan::new(span.microseconds().saturating_mul(i128::from(*factor)))
                }
                _ => Timespan::rounded(span.microseconds() as f64 * number::float(factor)?),
            }
        }
        (Operator::Divide, Span(_), Span(_) | Object::Int(_) | Object::Float(_))
            if !right.is_truthy() =>
        {
            Err(number::division_by_zero())
        }
        (Operator::Divide, Span(left), Span(right)) => {
            return Ok(Some(Object::Float(
                left.microseconds() as f64 / right.microseconds() as f64,
            )));
        }
        (Operator::Divide, Span(span), divisor) if divisor.is_number() => {
            Timespan::rounded(span.microseconds() as f64 / number::float(divisor)?)
        }
        _ => return Ok(None),
    };
    span.map(|span| Some(Span(span)))
}

/// Returns `None` if the object has no such property.
pub(super) fn property(object: &Object, name: &str) -> Result<Option<Object>> {
    const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];
    let total = |microseconds: i128, unit: i128| Object::Float(microseconds as f64 / unit as f64);
    Ok(Some(match (object, name) {
        (Object::Timespan(span), "microseconds") => {
            num_bigint::BigInt::from(span.microseconds()).into()
        }
        (Object::Timespan(span), "milliseconds") => total(span.microseconds(), 1000),
        (Object::Timespan(span), "seconds") => total(span.microseconds(), SECOND),
        (Object::Timespan(span), "minutes") => total(span.microseconds(), MINUTE),
        (Object::Timespan(span), "hours") => total(span.microseconds(), HOUR),
        (Object::Timespan(span), "days") => total(span.microseconds(), DAY),
        (Object::DateTime(time), "weekday") => {
            Object::Int(time.wall.weekday().to_monday_zero_offset().into())
        }
        (Object::DateTime(time), "date") => time.shifted(-time.time_of_day())?,
        (Object::DateTime(time), "time") => Object::Timespan(Timespan::new(time.time_of_day())?),
        (Object::DateTime(time), "offset") => Object::Timespan(time.offset()),
        // yaql moves the wall clock to UTC but keeps the offset, and derives the timestamp from
        // that.
        (Object::DateTime(time), "utc") => time.shifted(-i128::from(time.offset))?,
        (Object::DateTime(time), "timestamp") => {
            total(time.instant() - i128::from(time.offset), SECOND)
        }
        (Object::DateTime(time), _) => {
            return Ok(FIELDS
                .into_iter()
                .zip(time.fields())
                .find(|field| field.0 == name)
                .map(|f| Object::Int(f.1)));
        }
        _ => return Ok(None),
    }))
}
