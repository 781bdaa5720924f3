// Collections and queries. Only instantiations over the library's own types can be precompiled.
#nullable enable
using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Frozen;
using System.Collections.Generic;
using System.Linq;

// What runs only once is left out of the list.
for (var pass = 0; pass < 4; pass++)
{
    var numbers = Enumerable.Range(0, 60).Select(index => index * 37 % 41).ToArray();
    var words = numbers.Select(number => "w" + number).ToArray();
    Sequences(numbers);
    Sequences(words);
    Sequences(numbers.Select(number => number / 2.0).ToArray());
    Queries(numbers, number => number % 5);
    Queries(words, word => word.Length);
    Maps(words, 1);
    Maps(words, "a");
    Maps(words, new object());
    Maps(numbers, 1);
    Maps(numbers, "a");
    Use(numbers.Sum(), numbers.Average(), numbers.Min(), numbers.Max(), numbers.Sum(number => (long)number), numbers.Average(number => number / 2.0));
    Use(words.Order(StringComparer.Ordinal).ToList(), words.ToFrozenSet().Contains("w1"), words.Distinct().ToFrozenDictionary(word => word, _ => 1)["w1"]);
    Use(new HashSet<string>(words, StringComparer.OrdinalIgnoreCase).Contains("W1"), string.Join(",", numbers), string.Concat(words.Select(word => word)));
    var (table, untyped) = (new Hashtable(), new ArrayList(words));
    foreach (var word in untyped) table[word] = table.ContainsKey(word);
    untyped.Sort();
}

static void Sequences<T>(T[] items) where T : notnull
{
    var (list, queue, stack, set) = (new List<T>(), new Queue<T>(), new Stack<T>(), new HashSet<T>());
    foreach (var item in items)
    {
        list.Add(item);
        queue.Enqueue(item);
        stack.Push(item);
        Use(set.Add(item), set.Contains(item), list.IndexOf(item));
    }
    list.AddRange(queue);
    list.Insert(1, queue.Dequeue());
    list.Sort();
    list.Sort((first, second) => Comparer<T>.Default.Compare(second, first));
    list.Reverse();
    Use(list.BinarySearch(stack.Pop()), list.Remove(items[1]), list.RemoveAll(set.Remove), list.ToArray(), Array.IndexOf(items, items[9]));
    set.UnionWith(items);
    set.IntersectWith(items[..9]);
}

static void Queries<T>(T[] items, Func<T, int> key) where T : notnull
{
    foreach (var source in new IEnumerable<T>[] { items, items.ToList(), items.Where(item => key(item) > 0) })
    {
        Use(source.Where(item => key(item) > 1).Select(key).ToArray(), source.Select(key).ToList(), source.Any(item => key(item) > 9), source.Count());
        Use(source.OrderBy(key).ThenByDescending(item => item).ToList(), source.Skip(2).Take(9).ToList(), source.Distinct().Count(), source.First());
        Use(source.GroupBy(key).Select(group => group.Count()).Max(), source.Concat(items).Last(), source.SequenceEqual(items), source.Contains(items[3]));
    }
}

static void Maps<TKey, TValue>(TKey[] keys, TValue value) where TKey : notnull
{
    var (map, shared) = (new Dictionary<TKey, TValue>(), new ConcurrentDictionary<TKey, TValue>());
    foreach (var key in keys)
    {
        map[key] = shared.GetOrAdd(key, _ => value);
        Use(map.TryGetValue(key, out _), map.TryAdd(key, value), map.ContainsKey(key), shared.TryGetValue(key, out _), shared.TryUpdate(key, value, value));
    }
    foreach (var (key, _) in shared) Use(map.Remove(key), shared.TryRemove(key, out _));
    foreach (var key in map.Keys) Use(key);
}

static void Use(params ReadOnlySpan<object?> values)
{
}
