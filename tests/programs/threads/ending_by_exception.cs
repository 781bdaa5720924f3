// An exception that escapes a work item ends the whole program.
// test status: 134
// test stderr: Unhandled exception. System.InvalidOperationException: the valve is stuck
using System;
using System.Threading;

AppDomain.CurrentDomain.UnhandledException += (_, report) => Console.WriteLine($"{((Exception)report.ExceptionObject).Message}, terminating {report.IsTerminating}");
ThreadPool.QueueUserWorkItem(_ => throw new InvalidOperationException("the valve is stuck"));
Thread.Sleep(Timeout.Infinite);
