// cc includes this in a source that looks at a file's mode. The reference makes the linker take modes.c.
#ifdef __cplusplus
extern "C" const char __forkflush_modes;
#else
extern const char __forkflush_modes;
#endif
__attribute__((used)) static const char* const __forkflush_reads_modes = &__forkflush_modes;
