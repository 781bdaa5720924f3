// test gap: MethodBase::Invoke
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// Expression trees, queryables and dynamic, which run on the library's own interpreter.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Linq.Expressions;

int offset = 10;
Expression<Func<int, double, string>> describe = (count, scale) => count > 2 ? $"{Math.Round(count * scale) + offset}" : new string('-', count);
Console.WriteLine($"{describe.Body.NodeType} {describe.Compile()(3, 1.5)} {describe.Compile()(2, 0)}");

Expression<Func<Sensor, Sensor>> rename = sensor => new Sensor { Name = sensor.Name.ToUpperInvariant(), Level = sensor.Level ?? -1, Tags = { "new" } };
Sensor renamed = rename.Compile()(new() { Name = "imu" });
Console.WriteLine($"{rename} = {renamed.Name} {renamed.Level} {renamed.Tags[0]}");

ParameterExpression n = Expression.Parameter(typeof(int), "n"), product = Expression.Variable(typeof(long), "product");
LabelTarget done = Expression.Label(typeof(long));
Expression loop = Expression.Block([product], Expression.Assign(product, Expression.Constant(1L)), Expression.Loop(
    Expression.IfThenElse(Expression.GreaterThan(n, Expression.Constant(1)),
        Expression.MultiplyAssignChecked(product, Expression.Convert(Expression.PostDecrementAssign(n), typeof(long))),
        Expression.Break(done, product)), done));
Func<int, long> factorial = Expression.Lambda<Func<int, long>>(Expression.TryCatch(loop, Expression.Catch(typeof(OverflowException), Expression.Constant(-1L))), n).Compile();
Console.WriteLine($"{factorial(20)} {factorial(21)}");

ParameterExpression total = Expression.Parameter(typeof(decimal).MakeByRefType()), price = Expression.Parameter(typeof(decimal)), count = Expression.Parameter(typeof(byte));
decimal bill = 1;
Expression.Lambda<Charge>(Expression.AddAssign(total, Expression.Multiply(price, Expression.Convert(count, typeof(decimal)))), total, price, count).Compile()(ref bill, 2.5m, 3);
Expression<Func<int, long, float, string, int?, string>> wide = (a, b, c, d, e) => d + (a + b + c + e);
Console.WriteLine($"{bill} {wide.Compile()(1, 2, 3, "=", 4)}");

Sensor[] sensors = [new() { Name = "sonar", Level = 3 }, new() { Name = "gyro", Level = 8 }, new() { Name = "lidar", Level = 5 }];
Console.WriteLine(string.Join(' ', sensors.AsQueryable().Where(sensor => sensor.Level > 3).OrderBy(sensor => sensor.Name).Select(sensor => sensor.Name)));

dynamic first = sensors[0], number = 20;
first.Level += number;
Console.WriteLine((string)$"{first.Level} {first.Name.Substring(1)} {number / 8.0}");

delegate void Charge(ref decimal total, decimal price, byte count);

class Sensor
{
    public string Name { get; set; }
    public int? Level;
    public List<string> Tags { get; } = [];
}
