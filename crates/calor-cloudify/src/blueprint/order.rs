/// Orders `0..count` so that each comes after all that it `needs`, and otherwise as written.
/// The error is a cycle, in which each needs the next. Linear in items and needs.
pub(super) fn needs_first(
    count: usize,
    needs: impl Fn(usize) -> Vec<usize>,
) -> Result<Vec<usize>, Vec<usize>> {
    let (mut is_reached, mut is_placed) = (vec![false; count], vec![false; count]);
    let mut order = Vec::with_capacity(count);
    let mut trail = Vec::new();
    for start in 0..count {
        let mut next = Some(start);
        loop {
            match next {
                Some(item) if is_placed[item] => {}
                Some(item) if is_reached[item] => {
                    let items = trail.into_iter().map(|(item, _)| item);
                    return Err(items.skip_while(|other| *other != item).collect());
                }
                Some(item) => {
                    is_reached[item] = true;
                    trail.push((item, needs(item).into_iter()));
                }
                None => {
                    let finished = trail.pop().map(|(item, _)| item);
                    finished.inspect(|item| is_placed[*item] = true);
                    order.extend(finished);
                }
            }
            let Some((_, rest)) = trail.last_mut() else { break };
            next = rest.next();
        }
    }
    Ok(order)
}
