#include <fempinn/cuda/graph.hpp>

#include <algorithm>
#include <cstdint>

#include <fempinn/cuda/status.hpp>

namespace fempinn::detail::cuda {
namespace {

// CUDA 13 gave the plain names to the functions that take the data of edges.
#if CUDART_VERSION >= 13000
constexpr auto capture_info = cudaStreamGetCaptureInfo;
constexpr auto update_capture_dependencies = cudaStreamUpdateCaptureDependencies;
#else
constexpr auto capture_info = cudaStreamGetCaptureInfo_v3;
constexpr auto update_capture_dependencies = cudaStreamUpdateCaptureDependencies_v2;
#endif

struct ByteRange {
  std::uintptr_t begin, end;
  ByteRange(const void* start, std::size_t bytes)
      : begin(reinterpret_cast<std::uintptr_t>(start)), end(begin + bytes) {}
};

bool any_overlap(const std::vector<ByteRange>& some, const std::vector<ByteRange>& others) {
  for (const ByteRange& a : some) {
    for (const ByteRange& b : others) {
      if (a.begin < b.end && b.begin < a.end) return true;
    }
  }
  return false;
}

struct Footprint {
  std::vector<ByteRange> reads, writes;

  bool conflicts_with(const Footprint& other) const {
    return any_overlap(writes, other.writes) || any_overlap(writes, other.reads) || any_overlap(reads, other.writes);
  }
};

class KernelWithFootprint final : public Kernel {
 public:
  KernelWithFootprint(std::unique_ptr<Kernel> kernel, const KernelRequest& request)
      : kernel_(std::move(kernel)), output_bytes_(request.output.bytes()) {
    for (std::size_t k = 0; k < request.inputs.size(); ++k) input_bytes_[k] = request.inputs[k].bytes();
  }

  std::size_t workspace_bytes() const override { return kernel_->workspace_bytes(); }
  std::size_t reserve_bytes() const override { return kernel_->reserve_bytes(); }
  void run(const Buffers& buffers) const override { kernel_->run(buffers); }

  Footprint footprint(const Buffers& buffers) const {
    Footprint result{{}, {{buffers.output, output_bytes_}}};
    if (workspace_bytes() != 0) result.writes.emplace_back(buffers.workspace, workspace_bytes());
    for (int k = 0; k < max_inputs; ++k) {
      if (input_bytes_[k] != 0) result.reads.emplace_back(buffers.inputs[k], input_bytes_[k]);
    }
    return result;
  }

 private:
  std::unique_ptr<Kernel> kernel_;
  std::array<std::size_t, max_inputs> input_bytes_{};
  std::size_t output_bytes_;
};

/// Gives each call, in the program's order, the fewest earlier ones that it has to wait for.
class CallOrder {
 public:
  std::vector<std::size_t> add(Footprint footprint) {
    const std::size_t call = footprints_.size();
    std::vector<std::uint64_t> follows(divide_up<std::size_t>(call, 64));
    std::vector<std::size_t> waits;
    for (std::size_t earlier = call; earlier-- > 0;) {
      if ((follows[earlier / 64] >> earlier % 64 & 1) != 0 || !footprint.conflicts_with(footprints_[earlier])) continue;
      waits.push_back(earlier);
      for (std::size_t word = 0; word < follows_[earlier].size(); ++word) follows[word] |= follows_[earlier][word];
    }
    footprints_.push_back(std::move(footprint));
    follows_.push_back(std::move(follows));
    for (const std::size_t earlier : waits) follows_.back()[earlier / 64] |= std::uint64_t{1} << earlier % 64;
    return waits;
  }

 private:
  std::vector<Footprint> footprints_;
  std::vector<std::vector<std::uint64_t>> follows_;  ///< A bit for each call that is done before this one starts.
};

std::vector<cudaGraphNode_t> last_captured_nodes(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  check(capture_info(stream, &status, nullptr, nullptr, &nodes, &edges, &count), "capturing a graph");
  return {nodes, nodes + count};
}

void start_calls(const std::vector<KernelCall>& calls, const Stream& stream, bool spoil) {
  // A kernel does not say which of its inputs have a reserve behind them, so such a program stays in line.
  const bool in_line =
      std::any_of(calls.begin(), calls.end(), [](const KernelCall& call) { return call.kernel->reserve_bytes() != 0; });
  CallOrder order;
  std::vector<std::vector<cudaGraphNode_t>> ends;
  for (const KernelCall& call : calls) {
    if (!in_line) {
      Footprint footprint = static_cast<const KernelWithFootprint*>(call.kernel)->footprint(call.buffers);
      if (spoil) {
        for (const auto bytes : call.born) footprint.writes.emplace_back(bytes.data(), bytes.size());
        for (const auto bytes : call.dying) footprint.writes.emplace_back(bytes.data(), bytes.size());
      }
      std::vector<cudaGraphNode_t> waits;
      for (const std::size_t earlier : order.add(std::move(footprint))) {
        waits.insert(waits.end(), ends[earlier].begin(), ends[earlier].end());
      }
      std::sort(waits.begin(), waits.end());
      waits.erase(std::unique(waits.begin(), waits.end()), waits.end());
      check(update_capture_dependencies(stream.handle(), waits.data(), nullptr, waits.size(),
                                        cudaStreamSetCaptureDependencies),
            "capturing a graph");
    }
    const auto fill_with_nan = [&](const std::vector<std::span<std::byte>>& ranges) {
      for (const auto bytes : ranges) stream.fill(bytes.data(), 0xff, bytes.size());
    };
    if (spoil) fill_with_nan(call.born);
    call.kernel->run(call.buffers);
    if (spoil) fill_with_nan(call.dying);
    ends.push_back(last_captured_nodes(stream.handle()));
  }
}

class CapturedGraph final : public Executable {
 public:
  CapturedGraph(cudaGraph_t graph, std::vector<KernelCall> calls, cudaStream_t stream)
      : calls_(std::move(calls)), stream_(stream) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0), "building a graph");
    executable_.reset(executable);
    check(cudaGraphUpload(executable, stream), "uploading a graph");
  }

  /// The kernels go next, and with them cuDNN's plans, which a running graph still needs.
  ~CapturedGraph() override { static_cast<void>(cudaStreamSynchronize(stream_)); }

  /// A graph cannot be launched into another that the stream's owner is capturing, but its kernels can.
  void run() override {
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(stream_, &status), "launching a graph");
    if (status == cudaStreamCaptureStatusNone)
      return check(cudaGraphLaunch(executable_.get(), stream_), "launching a graph");
    for (const KernelCall& call : calls_) call.kernel->run(call.buffers);
  }

 private:
  std::vector<KernelCall> calls_;
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace

std::unique_ptr<Kernel> with_footprint(std::unique_ptr<Kernel> kernel, const KernelRequest& request) {
  return std::make_unique<KernelWithFootprint>(std::move(kernel), request);
}

std::unique_ptr<Executable> capture_graph(std::vector<KernelCall> calls, const Stream& stream, bool spoil) {
  // The capture is relaxed, because cuDNN loads its kernels, and allocates for them, on their first call.
  check(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeRelaxed), "capturing a graph");
  std::exception_ptr failure;
  try {
    start_calls(calls, stream, spoil);
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream.handle(), &graph);
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(graph);
  if (failure) std::rethrow_exception(failure);
  check(status, "capturing a graph");
  return std::make_unique<CapturedGraph>(graph, std::move(calls), stream.handle());
}

}  // namespace fempinn::detail::cuda
