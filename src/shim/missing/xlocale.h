/* Where the C library has no such header, <locale.h> holds what it declared. */
#include <locale.h>
