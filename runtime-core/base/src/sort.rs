//! A sort that takes little code. The standard one takes several KiB for each type that it sorts.

/// Up to this length, an insertion sort is the quickest.
const SHORT: usize = 20;

/// For lists that are nearly always short. A long one is heapsorted, so equal keys may change places.
pub fn sort_short_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    if items.len() <= SHORT {
        for mut at in 1..items.len() {
            while at > 0 && key(&items[at]) < key(&items[at - 1]) {
                items.swap(at, at - 1);
                at -= 1;
            }
        }
    } else if !items.is_sorted_by_key(&key) {
        (0..items.len() / 2).rev().for_each(|root| sift_down(items, root, &key));
        for end in (1..items.len()).rev() {
            items.swap(0, end);
            sift_down(&mut items[..end], 0, &key);
        }
    }
}

#[inline(never)]
fn sift_down<T, K: Ord>(heap: &mut [T], mut parent: usize, key: &impl Fn(&T) -> K) {
    while 2 * parent + 1 < heap.len() {
        let left = 2 * parent + 1;
        let is_right_larger = heap.get(left + 1).is_some_and(|right| key(right) > key(&heap[left]));
        let child = left + usize::from(is_right_larger);
        if key(&heap[parent]) >= key(&heap[child]) {
            return;
        }
        heap.swap(parent, child);
        parent = child;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_as_the_standard_sort_does() {
        for len in 0..5 * SHORT as u32 {
            let mut items: std::vec::Vec<_> = (0..len).map(|index| crate::hash_of(&(len, index)) % 50).collect();
            let mut expected = items.clone();
            expected.sort_unstable();
            sort_short_by_key(&mut items, |&item| item);
            assert_eq!(items, expected);
        }
    }
}
