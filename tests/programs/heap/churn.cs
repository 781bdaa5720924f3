// Mixed sizes pass through a hundred times the heap's limit while half of the limit stays live.
// test only tiered jit aot-only: stress and the interpreter would take minutes over 800 MB
// test options: -X gc.heap_limit=8m -X gc.background=false
// test long -X gc.background=true: gc.background_steps > 0
const int Limit = 8 << 20, Slots = 1 << 14;
var live = new byte[]?[Slots];
var random = new Random(1);
long held = 8L * Slots, allocated = 0, wrong = 0;

while (allocated < 100L * Limit)
{
    int size = random.Next(100) switch { < 70 => random.Next(1, 200), < 95 => random.Next(200, 4000), < 99 => random.Next(4000, 20_000), _ => random.Next(20_000, 100_000) };
    while (held + size > Limit / 2)
        Drop(random.Next(Slots));
    int slot = random.Next(Slots);
    Drop(slot);
    byte[] block = live[slot] = new byte[size];
    block[0] = block[^1] = (byte)slot;
    (held, allocated) = (held + size, allocated + size);
}
Console.WriteLine($"{allocated / Limit} times the limit, {wrong} blocks damaged");

void Drop(int slot)
{
    if (live[slot] is not { } block) return;
    if (block[0] != (byte)slot || block[^1] != (byte)slot) wrong++;
    (held, live[slot]) = (held - block.Length, null);
}
