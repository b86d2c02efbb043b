// Debian's static Boost.JSON cannot go into a shared library, so it is compiled here.
#include <boost/json/src.hpp>
