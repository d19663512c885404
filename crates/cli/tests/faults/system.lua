-- The functions of system.c, and a few of the C library.
return require("nfi").eval [[default {
  fail_allocation(long, long):void; limit_code(long):void; stall_compiler(bool):void;
  refuse_threads():void; count_refusals():long; count_stalled():long; count_units():long;
  usleep(int):int; fork():int; wait([int]):int;
}]]
