# Flags that the code needs, whatever the user's are.

PACKAGES := yaml-0.1 jansson
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla \
    -Wno-missing-field-initializers -Wno-pass-failed $(if $(WERROR),-Werror)

PUBLIC_CPPFLAGS := -Iinclude -D_GNU_SOURCE
TDC_CPPFLAGS = $(PUBLIC_CPPFLAGS) -Isrc $(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)
# Without contraction, every compiler, instruction set and device rounds alike.
TDC_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -ffp-contract=off -pthread $(WARNINGS)
TDC_LIBS = $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -ldl -lm -pthread

COMPILE = $(CC) $(TDC_CPPFLAGS) $(CPPFLAGS) $(TDC_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS)
