#include "core/graph.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/topological_sort.hpp>

namespace rollup::core {
namespace {

struct TableGraph {
    boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, TableId> edges;
    std::map<TableId, size_t> vertices;

    explicit TableGraph(const Reads& reads) {
        for (const auto& [rollup, sources] : reads) {
            const size_t from = vertex(rollup);
            for (const TableId source : sources) boost::add_edge(from, vertex(source), edges);
        }
    }

    size_t vertex(TableId table) {
        const auto found = vertices.find(table);
        return found != vertices.end() ? found->second : vertices[table] = boost::add_vertex(table, edges);
    }
};

}  // namespace

std::optional<std::vector<TableId>> refresh_order(const Reads& reads) {
    const TableGraph graph(reads);
    std::vector<size_t> sorted;
    try {
        boost::topological_sort(graph.edges, std::back_inserter(sorted));
    } catch (const boost::not_a_dag&) {
        return std::nullopt;
    }
    std::vector<TableId> order;
    for (const size_t vertex : sorted) {
        if (reads.contains(graph.edges[vertex])) order.push_back(graph.edges[vertex]);
    }
    return order;
}

std::map<TableId, int> depths_below(const Reads& reads, TableId rollup) {
    TableGraph graph(reads);
    const size_t start = graph.vertex(rollup);
    std::vector<int> distances(graph.vertices.size());
    boost::breadth_first_search(
        graph.edges, start,
        boost::visitor(boost::make_bfs_visitor(boost::record_distances(distances.data(), boost::on_tree_edge()))));
    std::map<TableId, int> depths;
    for (const auto& [table, vertex] : graph.vertices) {
        if (distances[vertex] > 0) depths[table] = distances[vertex];
    }
    return depths;
}

}  // namespace rollup::core
