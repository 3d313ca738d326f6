#pragma once

#include "dsr/api/dsr_agent_info_api.h"
#include "dsr/api/dsr_camera_api.h"
#include "dsr/api/dsr_graph.h"
#include "dsr/api/dsr_inner_eigen_api.h"
#include "dsr/api/dsr_rt_api.h"

// Agents count on getting all of the following from this header.
#include <QtCore>

#include <algorithm>
#include <any>
#include <cassert>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <fstream>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <ranges>
#include <set>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <tuple>
#include <typeindex>
#include <unordered_map>
#include <unordered_set>

using namespace std::literals;
