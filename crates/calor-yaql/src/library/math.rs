//! Numbers.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Pow, Signed, Zero};

use super::call::against_signature;
use super::{Call, Definition, FUNCTION};
use crate::error::{EvalError, Result};
use crate::runtime::number::{self, MAX_DIGITS, bounded, check_size, modulo, words};
use crate::runtime::text::is_space;
use crate::runtime::{Machine, Object, operators};
use crate::syntax::Operator;

pub(super) const DEFINITIONS: &[Definition] = &[
    (FUNCTION, "int(value)", to_int),
    (FUNCTION, "float(value)", to_float),
    (FUNCTION, "isInteger(value)", |c| c.is(Object::is_integer)),
    (FUNCTION, "isNumber(value)", |c| c.is(Object::is_number)),
    (FUNCTION, "hex(num: integer)", |c| c.machine.string(&format!("{:#x}", integer(c, 0)?))),
    (FUNCTION, "abs(op: number)", |c| match c.value(0) {
        Object::Float(value) => Ok(Object::Float(value.abs())),
        _ => bounded(c.machine, integer(c, 0)?.abs()),
    }),
    (FUNCTION, "sign(num: number)", |c| {
        Ok(Object::Int(
            number::compare(c.machine, &c.value(0), &Object::Int(0))?
                .map_or(0, |order| order as i64),
        ))
    }),
    (FUNCTION, "max(a, b)", |c| larger(c.machine, c.value(0), c.value(1))),
    (FUNCTION, "min(a, b)", |c| smaller(c.machine, c.value(0), c.value(1))),
    (FUNCTION, "pow(a: integer, b: integer, c: integer)", modular_power),
    (FUNCTION, "pow(a: number, b: number, [c: number?])", power),
    (FUNCTION, "round(number: number, [ndigits: int])", round),
    (FUNCTION, "random()", |_| Ok(Object::Float(fastrand::f64()))),
    (FUNCTION, "random(from: int, to: int)", |c| match (c.int(0), c.int(1)) {
        (from, to) if from <= to && from > i64::MIN && to < i64::MAX => {
            Ok(Object::Int(fastrand::i64(from..=to)))
        }
        _ => Err(EvalError::value("`random` needs 64-bit bounds, the lower one first")),
    }),
    (FUNCTION, "bitwiseAnd(left: int, right: int)", |c| bitwise(c, |left, right| left & right)),
    (FUNCTION, "bitwiseOr(left: int, right: int)", |c| bitwise(c, |left, right| left | right)),
    (FUNCTION, "bitwiseXor(left: int, right: int)", |c| bitwise(c, |left, right| left ^ right)),
    (FUNCTION, "bitwiseNot(arg: int)", |c| bounded(c.machine, !integer(c, 0)?)),
    (FUNCTION, "shiftBitsRight(value: int, bitsNumber: int)", |c| {
        bounded(c.machine, integer(c, 0)? >> shift(c)?)
    }),
    (FUNCTION, "shiftBitsLeft(value: int, bitsNumber: int)", |c| {
        let bits = if c.flag(0) { shift(c)? } else { shift(c).map(|_| 0)? };
        check_size(bits)?;
        bounded(c.machine, integer(c, 0)? << bits)
    }),
];

pub(super) fn larger(machine: &Machine, a: Object, b: Object) -> Result<Object> {
    Ok(if operators::binary(machine, Operator::Greater, &b, &a)?.is_truthy() { b } else { a })
}

pub(super) fn smaller(machine: &Machine, a: Object, b: Object) -> Result<Object> {
    Ok(if operators::binary(machine, Operator::Greater, &b, &a)?.is_truthy() { a } else { b })
}

fn integer(c: &Call<'_>, index: usize) -> Result<BigInt> {
    let value = number::integer(&c.value(index)).ok_or_else(against_signature)?;
    c.machine.spend(words(&value)).map(|()| value)
}

/// Reads a number as Python does: space may surround it, and single underscores may part its
/// digits.
fn parse<T: std::str::FromStr>(c: &Call<'_>, text: &str, what: &str) -> Result<T> {
    c.machine.spend(text.len() / 4)?;
    let bare = text.trim_matches(is_space);
    let is_digit = |c: char| c.is_ascii_digit();
    let is_spaced_well = bare
        .match_indices('_')
        .all(|(at, _)| bare[..at].ends_with(is_digit) && bare[at + 1..].starts_with(is_digit));
    let number = is_spaced_well.then(|| bare.replace('_', "").parse().ok()).flatten();
    number.ok_or_else(|| {
        EvalError::value(format!("the string does not hold {what}")).with_detail(text)
    })
}

fn to_int(c: &Call<'_>) -> Result<Object> {
    let value = match c.value(0) {
        Object::Null => BigInt::ZERO,
        Object::String(text) if text.len() > 2 * MAX_DIGITS => {
            return Err(EvalError::value("the string is too long to be an integer"));
        }
        Object::String(text) => parse(c, &text, "a decimal integer")?,
        other => {
            number::integer(&other).map_or_else(|| number::truncate(number::float(&other)?), Ok)?
        }
    };
    bounded(c.machine, value)
}

fn to_float(c: &Call<'_>) -> Result<Object> {
    Ok(Object::Float(match c.value(0) {
        Object::Null => 0.0,
        Object::String(text) => parse(c, &text, "a number")?,
        other => number::float(&other)?,
    }))
}

fn bitwise(c: &Call<'_>, operation: fn(BigInt, BigInt) -> BigInt) -> Result<Object> {
    let result = operation(integer(c, 0)?, integer(c, 1)?);
    match (c.value(0), c.value(1)) {
        (Object::Bool(_), Object::Bool(_)) => Ok(Object::Bool(!result.is_zero())),
        _ => bounded(c.machine, result),
    }
}

fn shift(c: &Call<'_>) -> Result<u64> {
    u64::try_from(c.int(1)).map_err(|_| EvalError::value("the number of bits is negative"))
}

fn power(c: &Call<'_>) -> Result<Object> {
    if !c.value(2).is_null() {
        return Err(EvalError::value("`pow` with a modulus takes only integers"));
    }
    if c.value(0).is_integer() && c.value(1).is_integer() && c.int(1) >= 0 {
        let (base, exponent) = (integer(c, 0)?, integer(c, 1)?);
        if base.bits() <= 1 && !exponent.is_zero() {
            return Ok(if exponent.bit(0) { base } else { base.abs() }.into());
        }
        let exponent = c.int(1).unsigned_abs();
        check_size(base.bits().saturating_sub(1).saturating_mul(exponent))?;
        let result = base.pow(exponent);
        c.machine.spend(words(&result).pow(2) / 16)?;
        return bounded(c.machine, result);
    }
    let (base, exponent) = (number::float(&c.value(0))?, number::float(&c.value(1))?);
    match base.powf(exponent) {
        result if result.is_finite() || !base.is_finite() || !exponent.is_finite() => {
            Ok(Object::Float(result))
        }
        _ => Err(EvalError::value("the power is not a real number that a float can hold")),
    }
}

fn modular_power(c: &Call<'_>) -> Result<Object> {
    let (base, exponent, modulus) = (integer(c, 0)?, integer(c, 1)?, integer(c, 2)?);
    if modulus.is_zero() {
        return Err(number::division_by_zero());
    }
    let rounds = 64 * (words(&exponent) + words(&modulus));
    c.machine.spend((rounds * words(&modulus).pow(2) + words(&base) * words(&modulus)) / 4)?;
    let base = if exponent.is_negative() { base.modinv(&modulus.abs()) } else { Some(base) };
    let base = base.ok_or_else(|| EvalError::value("the base has no inverse for this modulus"))?;
    bounded(c.machine, base.modpow(&exponent.abs(), &modulus))
}

/// Halves go to the even neighbour, and a float stays a float.
fn round(c: &Call<'_>) -> Result<Object> {
    let digits = c.int(1);
    let Object::Float(value) = c.value(0) else {
        return bounded(
            c.machine,
            round_whole(c.machine, integer(c, 0)?, Ordering::Equal, digits)?,
        );
    };
    c.machine.spend(digits.clamp(0, 330) as usize / 4)?;
    let rounded = match digits {
        _ if !value.is_finite() || digits > 330 => value,
        0.. => format!("{value:.0$}", digits as usize).parse().unwrap_or(value),
        _ => {
            let beyond = if value.fract() == 0.0 { Ordering::Equal } else { Ordering::Greater };
            number::float(
                &round_whole(c.machine, number::truncate(value.abs())?, beyond, digits)?.into(),
            )?
        }
    };
    Ok(Object::Float(rounded.copysign(value)))
}

/// `fraction` says whether the true value lies above `value`, which breaks a tie.
fn round_whole(
    machine: &Machine,
    value: BigInt,
    fraction: Ordering,
    digits: i64,
) -> Result<BigInt> {
    if digits >= 0 {
        return Ok(value);
    }
    let unit = BigInt::from(10).pow(digits.unsigned_abs().min(value.bits() / 3 + 2));
    machine.spend(words(&unit) * words(&value) / 8)?;
    let rest = modulo(&value, &unit);
    let below = value - &rest;
    let rounds_up = match (rest * 2_u8).cmp(&unit).then(fraction) {
        Ordering::Equal => (&below / &unit).bit(0),
        order => order.is_gt(),
    };
    Ok(if rounds_up { below + unit } else { below })
}
