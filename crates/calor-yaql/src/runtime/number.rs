//! Python's arithmetic: unbounded integers, and division that rounds down.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use super::{Machine, Object};
use crate::error::{ErrorKind, EvalError, Result};
use crate::syntax::Operator;

/// Python refuses to read or print a longer integer.
pub(crate) const MAX_DIGITS: usize = 4300;
const MAX_BITS: u64 = 1 << 15;

/// The value of an integer or a boolean.
pub(crate) fn integer(object: &Object) -> Option<BigInt> {
    match object {
        Object::BigInt(value) => Some(BigInt::clone(value)),
        _ => object.as_index().map(BigInt::from),
    }
}

pub(crate) fn float(object: &Object) -> Result<f64> {
    match object {
        Object::Float(value) => Ok(*value),
        Object::Int(value) => Ok(*value as f64),
        _ => integer(object)
            .ok_or_else(|| {
                EvalError::value(format!("expected a number, found {}", object.type_name()))
            })?
            .to_f64()
            .filter(|value| value.is_finite())
            .ok_or_else(|| EvalError::value("the integer is too large for a float")),
    }
}

/// The whole part of a float.
pub(crate) fn truncate(value: f64) -> Result<BigInt> {
    BigInt::from_f64(value)
        .ok_or_else(|| EvalError::value("infinity and NaN have no integer value"))
}

pub(crate) fn words(value: &BigInt) -> usize {
    value.iter_u64_digits().len().max(1)
}

pub(crate) fn check_size(bits: u64) -> Result<()> {
    if bits <= MAX_BITS {
        return Ok(());
    }
    Err(EvalError::new(
        ErrorKind::Limit,
        format!("an integer would be larger than the limit of {MAX_BITS} bits"),
    ))
}

pub(crate) fn bounded(machine: &Machine, value: BigInt) -> Result<Object> {
    check_size(value.bits())?;
    machine.allocate::<u64>(words(&value))?;
    Ok(value.into())
}

/// Orders numbers and booleans exactly. Anything else, and NaN, has no order.
pub(crate) fn compare(
    machine: &Machine,
    left: &Object,
    right: &Object,
) -> Result<Option<Ordering>> {
    let cost =
        |object: &Object| if let Object::BigInt(value) = object { words(value) / 8 } else { 0 };
    machine.spend(cost(left) + cost(right)).map(|()| order(left, right))
}

fn order(left: &Object, right: &Object) -> Option<Ordering> {
    match (left, right) {
        (Object::Int(left), Object::Int(right)) => Some(left.cmp(right)),
        (Object::Float(left), Object::Float(right)) => left.partial_cmp(right),
        (Object::Float(_), _) => order(right, left).map(Ordering::reverse),
        (_, Object::Float(right)) => {
            let left = integer(left)?;
            match BigInt::from_f64(*right) {
                Some(whole) => Some(left.cmp(&whole).then(0.0.partial_cmp(&right.fract())?)),
                None => 0.0.partial_cmp(right),
            }
        }
        _ => Some(integer(left)?.cmp(&integer(right)?)),
    }
}

/// Applies `+`, `-`, `*`, `/` or `mod` to two numbers.
pub(crate) fn arithmetic(
    machine: &Machine,
    operator: Operator,
    left: &Object,
    right: &Object,
) -> Result<Object> {
    if matches!(operator, Operator::Divide | Operator::Modulo) && !right.is_truthy() {
        return Err(division_by_zero());
    }
    if let (Object::Int(left), Object::Int(right)) = (left, right)
        && let Some(result) = small_arithmetic(operator, *left, *right)
    {
        return Ok(Object::Int(result));
    }
    let (Some(left), Some(right)) = (integer(left), integer(right)) else {
        return Ok(Object::Float(float_arithmetic(operator, float(left)?, float(right)?)));
    };
    machine.spend(4 + words(&left) * words(&right) / 16)?;
    let result = match operator {
        Operator::Plus => left + right,
        Operator::Minus => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => (&left - modulo(&left, &right)) / right,
        _ => modulo(&left, &right),
    };
    bounded(machine, result)
}

pub(crate) fn negate(machine: &Machine, value: &Object) -> Result<Object> {
    match value {
        Object::Float(value) => Ok(Object::Float(-value)),
        _ => arithmetic(machine, Operator::Minus, &Object::Int(0), value),
    }
}

pub(crate) fn division_by_zero() -> EvalError {
    EvalError::value("division by zero")
}

/// The remainder with the sign of the divisor, which must not be zero.
pub(crate) fn modulo(dividend: &BigInt, divisor: &BigInt) -> BigInt {
    let rest = dividend % divisor;
    if !rest.is_zero() && rest.is_negative() != divisor.is_negative() {
        rest + divisor
    } else {
        rest
    }
}

fn small_arithmetic(operator: Operator, left: i64, right: i64) -> Option<i64> {
    match operator {
        Operator::Plus => left.checked_add(right),
        Operator::Minus => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Divide if right > 0 => Some(left.div_euclid(right)),
        Operator::Modulo if right > 0 => Some(left.rem_euclid(right)),
        _ => None,
    }
}

fn float_arithmetic(operator: Operator, left: f64, right: f64) -> f64 {
    match operator {
        Operator::Plus => left + right,
        Operator::Minus => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        _ => match left % right {
            0.0 => 0.0_f64.copysign(right),
            rest if (rest < 0.0) != (right < 0.0) => rest + right,
            rest => rest,
        },
    }
}
